"""Stubs: their stored form, and that they are enough to report a deletion."""

import json

import pytest

from statusflow._util.retries import Backoff
from statusflow.collector.kubernetes.inventory.announced import Inventory, decode_stub, deletion
from statusflow.engine.route.intake import Rules
from statusflow.engine.route.trimming import trimmed
from statusflow.errors import StatusflowError
from statusflow.ingest.envelopes.decode import decode
from statusflow.ingest.events import WatchEvent
from tests.support import objects
from tests.support.programs import DATA

STORED = [json.loads(line) for line in (DATA / "formats" / "inventory-1.jsonl").read_text().splitlines()]
STORIES = sorted((DATA / "recordings" / "stories").glob("*.jsonl"))


def event_of(envelope):
    return decode(json.dumps(envelope).encode())[0]


def restored(values):
    inventory = Inventory()
    for value in values:
        inventory.restore(decode_stub(value))
    return inventory


def deletions(inventory, cluster):
    gone = (inventory.missing(cluster, kind, "", ()) for kind in inventory.kinds(cluster))
    return [trimmed(deletion(known), Rules()) for of_kind in gone for known in of_kind.values()]


def test_format_1_is_what_is_written():
    inventory = Inventory()
    noted = [inventory.note("eu-1", "team=nlp", event_of(e)) for e in (objects.pod("web-abc-1"), objects.deployment())]
    assert [{"key": one.key.decode(), "value": json.loads(one.stub)} for one in noted] == STORED


def test_format_1_is_read_and_routes_its_deletions():
    inventory = restored(json.dumps(record["value"]).encode() for record in STORED)
    before = [objects.deployment(), objects.pod("web-abc-1", waiting="ImagePullBackOff")]
    changes = objects.Replayed([*before, *deletions(inventory, "eu-1")]).changes
    assert [change["data"]["health"] for change in changes] == ["Healthy", "Degraded", "Healthy", "Deleted"]


@pytest.mark.parametrize(("stored", "message"), [(b'{"format": 2}', "format version 2"), (b"\x00", "damaged")])
def test_what_cannot_be_read_is_refused(stored, message):
    with pytest.raises(StatusflowError, match=message):
        decode_stub(stored)


def test_a_stub_is_written_again_only_when_its_routing_changes():
    inventory = Inventory()
    events = objects.deployment(), objects.deployment(available=0), objects.deployment(labels={"team": "a"})
    assert [bool(inventory.note("c", "", event_of(event)).stub) for event in events] == [True, False, True]


@pytest.mark.sampled(5)
@pytest.mark.parametrize("restart", [False, True], ids=["across a 410", "across a restart"])
@pytest.mark.parametrize("story", STORIES, ids=lambda path: path.stem)
def test_stubs_alone_delete_every_root(story, restart):
    lines = story.read_bytes().splitlines()
    lines = lines[: len(lines) * 2 // 3]
    inventory, stubs = Inventory(), {}
    for event in (event for line in lines for event in decode(line) if isinstance(event, WatchEvent)):
        noted = inventory.note("default", "", event)
        stubs[noted.key] = None if event.deleted else noted.stub or stubs[noted.key]
    missed = deletions(restored(filter(None, stubs.values())) if restart else inventory, "default")

    once, twice = objects.Replayed([*lines, *missed]), objects.Replayed([*lines, *missed, *missed])
    assert missed
    assert {record["health"] for record in once.current.values()} == {"Deleted"}
    assert once.current.keys() == objects.Replayed(lines).current.keys()
    assert twice.changes == once.changes


def test_waits_double_up_to_a_limit_and_differ():
    backoff = Backoff()
    waits = [backoff.next_wait() for _ in range(2000)]
    assert waits[0] <= 0.5 <= waits[1] <= 1 <= waits[2] <= 2
    assert 15 <= min(waits[7:]) < max(waits[7:]) <= 30
