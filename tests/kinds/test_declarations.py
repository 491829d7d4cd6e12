"""A kind is one declaration."""

import json
import re
import shutil
import subprocess
import sys

import pytest

from tests.kinds.test_cases import subset
from tests.support.cases import json_lines
from tests.support.programs import ROOT, environment, statusflow

PACKAGE = ROOT / "streams" / "statusflow"


def test_the_engine_names_no_system():
    systems = re.compile(r"cloudpods|llm\b|kserve|knative|kubeflow|polyaxon|kuscia|\bray\b|\bargo", re.IGNORECASE)
    files = [file for package in ("engine", "worker") for file in (PACKAGE / package).rglob("*.py")]
    files = [file for file in files if file.parent.name != "migrations"]  # these read what earlier releases stored
    assert files
    assert [file.name for file in files if systems.search(file.read_text())] == []


@pytest.mark.process
def test_the_kind_in_the_manual_needs_only_its_one_file(tmp_path):
    manual = (ROOT / "docs/contribute/new-kind.md").read_text()
    source, case = (re.search(rf"```{language}\n(.*?)```", manual, re.DOTALL)[1] for language in ("python", "json"))
    shutil.copytree(PACKAGE, tmp_path / "statusflow")
    (tmp_path / "statusflow" / "kinds" / "vector_index.py").write_text(source)
    env, case = {"PYTHONPATH": str(tmp_path)}, json.loads(case)

    done = statusflow("replay", "-", "-o", "changes", input=json.dumps(case["events"]), env=env)

    (want,), changes = case["expect"], [change["data"] for change in json_lines(done.stdout)]
    assert {change["resource"]["kind"] for change in changes} == {want["kind"]}
    assert [subset(*pair) for pair in zip(want["changes"], changes, strict=True)] == want["changes"]

    derived = """
from deploy import generate
from statusflow.kinds.names import names_kind
from statusflow.kinds.registry import Registry
assert "resources: [indexshards, vectorindices]" in generate.chart_files()[generate.CHART / "files" / "kinds.yaml"]
assert names_kind("vi", "example.com", "VectorIndex") and names_kind("vectorindices", "example.com", "VectorIndex")
assert Registry().height(("example.com", "VectorIndex")) > Registry().height(("example.com", "IndexShard"))
"""
    subprocess.run([sys.executable, "-c", derived], cwd=ROOT, env=environment(env), check=True)


def test_no_declaration_is_overlooked_for_want_of_the_name_kinds():
    declaring = [file for file in (PACKAGE / "kinds").rglob("*.py") if re.search(r"\bKind\(", file.read_text())]
    assert [file.name for file in declaring if not re.search(r"\nKINDS =", file.read_text())] == ["registry.py"]
