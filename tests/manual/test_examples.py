"""The worked examples of the README and of the manual's first three parts print what their pages show."""

import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests.manual import transcripts
from tests.support.programs import ROOT, need, wait_for

README, DOCS = ROOT / "README.md", ROOT / "docs"
GUIDES = sorted(DOCS.glob("guides/*.md"))
PAGES = [README, *sorted(DOCS.glob("start/*.md")), *GUIDES, *sorted(DOCS.glob("concepts/*.md"))]
GATE = DOCS / "guides/gate-a-deploy.md"


def name(path):
    return path.stem


@pytest.mark.parametrize("path", [README, *GUIDES], ids=name)
def test_the_page_has_a_worked_example(path):
    steps = transcripts.steps_of(path.read_text())
    assert any(step.command.startswith("statusflow ") and step.output.strip(".\n") for step in steps)


@pytest.mark.process
@pytest.mark.parametrize(
    "path", [path for path in PAGES if path != GATE and transcripts.steps_of(path.read_text())], ids=name
)
def test_an_example_on_files_prints_what_the_page_shows(path, tmp_path, request):
    page = path.read_text()
    if "healthCheckExprs:" in page:
        request.getfixturevalue("cel")
    transcripts.check(page, tmp_path)


def test_the_gate_prints_what_the_page_shows_on_a_cluster_and_through_kafka(plane, pipeline, tmp_path):
    pipeline.worker("--tick-interval", "200ms")  # each wait needs a tick
    cluster = {
        "KUBECONFIG": str(plane.kubeconfig),
        "KUBECACHEDIR": str(tmp_path / "cache"),
        "PATH": os.pathsep.join([str(Path(need("kubectl")).parent), os.environ["PATH"]]),
    }
    with ThreadPoolExecutor(1) as pool:
        checked = pool.submit(transcripts.check, GATE.read_text(), tmp_path, cluster | pipeline.env)
        # The control plane has no kubelet, so the test makes the page's one Pod ready.
        pods = "/api/v1/namespaces/gate-demo/pods"
        wait_for(lambda: checked.done() or plane.get(pods)["items"], "the Pod", 180)
        for pod in plane.get(pods)["items"]:
            ready = {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}
            plane.patch(f"{pods}/{pod['metadata']['name']}/status", {"status": ready})
        checked.result()


@pytest.mark.process
@pytest.mark.parametrize(
    ("transcript", "complaint"),
    [
        ("$ cat note.txt\nother\n", "It printed"),
        ("$ cat note.txt\n", "It printed"),
        ("$ cat note.txt\n...\none\n", "It printed"),
        ("$ cat note.txt; false\no...\n...\n", "exited with 1"),
        ("$ false\n$ echo $?\n0\n", "It printed:\n1"),
    ],
)
def test_a_wrong_example_is_caught(transcript, complaint, tmp_path):
    page = f"Save this as `note.txt`:\n\n```text\none\ntwo\n```\n\n```console\n{transcript}```\n"
    with pytest.raises(AssertionError, match=complaint):
        transcripts.check(page, tmp_path)
