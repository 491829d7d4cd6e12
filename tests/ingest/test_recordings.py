"""Streams recorded from a real control plane, in each form that its clients write, through the real command."""

import itertools
import json

import pytest

from tests.support.cases import RECORDINGS, json_lines
from tests.support.programs import statusflow

EXPECTED = json.loads((RECORDINGS / "expected.json").read_text())


@pytest.mark.process
@pytest.mark.parametrize("entry", EXPECTED, ids=lambda entry: entry["files"][0])
def test_recording(entry):
    done = statusflow("replay", *(RECORDINGS / name for name in entry["files"]), "-o", "changes", check=False)

    assert done.returncode == (1 if entry.get("rejects") else 0)
    for secret in entry.get("forbidden_text", []):
        assert secret not in done.stdout + done.stderr
    roots = {}
    for change in json_lines(done.stdout):
        roots.setdefault((change["data"]["resource"]["kind"], change["data"]["resource"]["name"]), []).append(
            change["data"]
        )
    assert set(roots) == {(want["kind"], want["name"]) for want in entry["roots"]}
    for want in entry["roots"]:
        events = roots[want["kind"], want["name"]]
        healths = [health for health, _ in itertools.groupby(event["health"] for event in events)]
        assert healths == want.get("healths", healths)
        assert healths[-1] == want.get("final_health", healths[-1])
        for mention in want.get("mentions", []):
            assert mention in json.dumps(events)
