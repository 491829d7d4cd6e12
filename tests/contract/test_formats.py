"""What each released format version stored still opens, whole, and carries on as it would have.

Each line of a fixture holds rows from the middle of a story, the facts that were still to come, and what those gave.
For a new version, run `python -m tests.contract.test_formats` once and commit the file. Never rewrite a released one.
"""

import base64
import json

import msgspec
import pytest

from statusflow.engine.partition import Partition
from statusflow.engine.state import formats, keys
from statusflow.engine.state.facts import Tick
from statusflow.model.event_types import STUCK
from statusflow.model.messages import Record
from statusflow.model.wire import encode_json
from statusflow.worker.changelog.generations import Marker, Stage
from statusflow.worker.migrations import format1, format2
from tests.support.cases import CASES, json_lines, situation_events, subset, timed
from tests.support.objects import START, deployment, event, pod
from tests.support.programs import DATA
from tests.support.release import as_released
from tests.support.stages import EVALUATOR, recovered, route, step, stored_rows
from tests.worker.migrations.support import converted

FOLDER = DATA / "formats"
PRESENT = FOLDER / f"table-row{formats.FORMAT}-fact{formats.FORMAT}.jsonl"


SITUATION_CUTS = {
    "node-lost": 12,
    "startup-probe": 9,
    "recreate-loop": 42,
    "unbound-pvc": 9,
    "sidecar-outlives": 9,
    "bad-rollout": 60,
    "false-recovery": 6,
    "queued-quota": 5,
    "gang-pending": 6,
    "llmisvc-loop": 9,
}


def gist(messages):
    """Only the fields that no corrected rule would change."""
    events = map(json.loads, messages)
    return [[event["id"], event["data"].get("status"), event["data"].get("health")] for event in events]


def records(partition):
    found = (json.loads(encode_json(status.record)) for status in partition.statuses.values())
    return sorted(found, key=lambda record: record["resource"]["uid"])


def carry_on(partition, facts, first):
    return gist(message.value for offset, fact in enumerate(facts, first) for message in step(partition, fact, offset))


@pytest.mark.parametrize("sample", json_lines((FOLDER / "table-row1-fact1.jsonl").read_text()), ids=lambda s: s["name"])
def test_format_1_is_converted_whole(sample):
    held = sample["contents"]
    sent, partition = converted(sample["rows"], [], committed=10_000)
    stored = [record for row in held.values() for record in row["records"]]
    assert (sent, list(map(as_released, records(partition)))) == (
        [],
        sorted(stored, key=lambda record: record["resource"]["uid"]),
    )
    assert all(Record.model_validate(record) for record in records(partition))
    links = [keys.placement(link.target) for row in partition.objects for link in row.fact.links]
    assert {key: links.count(key) for key in held if "cloudpods" not in key} == {
        key: row["children"] for key, row in held.items() if "cloudpods" not in key
    }

    sent, _ = converted(sample["rows"], sample["facts"], first_offset=10_000, committed=10_000)
    told = sample["told"]
    if sample["name"] == "kf-failed-pod-deleted-before-job":  # release 0.1 announced a false recovery first
        told = [[told[0][0], *told[1][1:]]]
    assert sorted(gist(sent), key=str) == sorted(told, key=str)


@pytest.mark.parametrize(("version", "format"), [(2, format2), (formats.FORMAT, formats)], ids=["2", "present"])
def test_a_table_opens_whole_and_carries_on(version, format):
    for sample in json_lines((FOLDER / f"table-row{version}-fact{version}.jsonl").read_text()):
        partition = Partition(EVALUATOR, (format.decode_row(base64.b64decode(row)) for row in sample["rows"].values()))
        partition = recovered(partition)

        found = subset(sample["records"], records(partition))
        assert (sorted(partition), found) == (sorted(sample["rows"]), sample["records"]), sample["name"]
        facts = enumerate(
            (formats.encode_fact(format.decode_fact(base64.b64decode(one))) for one in sample["facts"]), 10_000
        )
        told = [message.value for offset, fact in facts for message in step(partition, fact, offset)]
        # The last tick leaps by years. The release fired one timer for it; a stay that this begins now gets stuck too.
        told = [one for one in told if gist([one])[0] in sample["told"] or json.loads(one)["type"] != STUCK]
        if (version, sample["name"]) == (2, "recreate-loop"):  # release 0.2 hid a loop behind the health Unknown
            told = told[-1:]
        assert sorted(gist(told), key=str) == sorted(sample["told"], key=str), sample["name"]


def test_markers_open_whole():
    stored = (FOLDER / "markers-1.jsonl").read_bytes().splitlines()
    markers = [msgspec.json.decode(line, type=Marker) for line in stored]
    assert [marker.stage for marker in markers] == list(Stage)
    assert list(map(msgspec.json.encode, markers)) == stored


@pytest.mark.parametrize(
    "decode", [decode for format in (formats, format2, format1) for decode in (format.decode_row, format.decode_fact)]
)
@pytest.mark.parametrize(
    "head", [b"", b"\x00", b"\x01", b"\x01\x01", b"\x02", b"\x02\x01", b"\x03", b"\x03\x01", b"\x04", formats.SEAL]
)
@pytest.mark.parametrize("rest", [b"", b"\x00" * 20])
def test_what_is_unknown_or_damaged_is_never_misread(decode, head, rest):
    with pytest.raises(formats.FormatError):
        decode(head + rest)


def test_the_facts_of_an_unknown_kind_are_not_called_damage():
    ((_, fact),) = route(json.dumps(pod(waiting="ErrImagePull")).encode(), 0)
    assert fact.count(b"\xa3pod") == 1
    with pytest.raises(formats.FormatError, match="Run the release that wrote it"):
        formats.decode_fact(fact.replace(b"\xa3pod", b"\xa3new"))


def sample(name, events):
    facts = [fact for n, one in enumerate(events) for _, fact in route(json.dumps(one).encode(), n)]
    cut, partition = max(len(facts) - 2, 1), Partition(EVALUATOR)
    expiring = [fact for _, fact in route(json.dumps(pod("orphan", of="none")).encode(), received=START - 10**6)]
    carry_on(partition, [*expiring, formats.encode_fact(Tick(START - 1, {7: 1})), *facts[:cut]], 0)
    later = [*facts[cut:], formats.encode_fact(Tick(2e9))]
    stored = {
        "name": name,
        "rows": {key: base64.b64encode(row).decode() for key, row in stored_rows(partition).items()},
        "records": records(partition),
        "facts": [base64.b64encode(fact).decode() for fact in later],
    }
    return stored | {"told": carry_on(partition, later, 10_000)}


if __name__ == "__main__":
    stories = {case["name"]: timed(case) for case in CASES[::5] if len(case["events"]) > 1}
    node = event("v1", "Node", "gpu-7", namespace="", status={"conditions": [{"type": "Ready", "status": "True"}]})
    stories["node-and-epoch"] = [
        node,
        *(deployment(available=n % 2) | {"epoch": "2026-03-02T09:00:00Z"} for n in range(3)),
    ]
    stories["compressed"] = [
        deployment(),
        *(pod(f"web-{n}", waiting="ErrImagePull", message="x" * 500) for n in range(12)),
    ]
    stories |= {name: situation_events(name)[:cut] for name, cut in SITUATION_CUTS.items()}
    with PRESENT.open("x") as file:
        file.writelines(json.dumps(sample(*story)) + "\n" for story in stories.items())
