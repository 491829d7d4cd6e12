"""Every case in tests/data/cases: events in, and what each root must be told."""

import itertools
import json

import pytest

from statusflow.model.event_types import CHANGED
from tests.support.cases import CASES, subset, timed
from tests.support.objects import Replayed


def is_about(record, want):
    return (record["resource"]["kind"], record["resource"]["name"]) == (want["kind"], want["name"])


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_case(case):
    result = Replayed(timed(case))

    assert not result.rejected
    for want in case["expect"]:
        events = [e["data"] for e in result.changes if e["type"] == CHANGED and is_about(e["data"], want)]
        records = [record for record in result.current.values() if is_about(record, want)]
        if "statuses" in want:
            assert [status for status, _ in itertools.groupby(e["status"] for e in events)] == want["statuses"]
        if "changes" in want:
            assert len(events) == len(want["changes"])
            assert list(map(subset, want["changes"], events)) == want["changes"]
        if want.get("statuses") == []:
            assert not records
        else:
            (last,) = [record for record in records if record["resource"]["uid"] == events[-1]["resource"]["uid"]]
            assert subset(want.get("final", {}), last) == want.get("final", {})

    if "actions" in case:
        left = [action["data"] for action in result.actions]
        for want in case["actions"]:
            matches = [action for action in left if subset(want, action) == want]
            assert matches, f"missing: {json.dumps(want)}"
            left.remove(matches[0])
        assert not left
