"""Which events count, and what identifies a root."""

import json

import pytest

from statusflow.engine.state import keys
from statusflow.engine.state.versions import Version
from statusflow.model.times import format_time
from tests.support.objects import START, Clocked, Replayed, deployment, event, pod
from tests.support.stages import route, step


def version(number=5, deleted=False, received=0.0, origin=0, offset=0, stamp=0):
    return Version(number, deleted, received, received, origin, offset, stamp)


def test_an_equal_version_counts_once_as_a_deletion_or_under_other_rules():
    assert not version().supersedes(version())
    assert version(deleted=True).supersedes(version())
    assert not version(deleted=True).supersedes(version(deleted=True))
    assert version(stamp=1).supersedes(version())
    assert not version(stamp=1).supersedes(version(deleted=True))
    assert not version(4, stamp=1).supersedes(version())


def test_without_an_integer_version_the_source_orders_events():
    assert version(None, offset=2).supersedes(version(None, offset=1, received=9))
    assert not version(None, offset=1).supersedes(version(None, offset=1))
    assert version(None, origin=1, received=2).supersedes(version(None, offset=99, received=1))

    events = [deployment(available=n, resourceVersion=text) for n, text in ((0, "z"), (1, "a"), (0, "-1"))]
    assert [change["data"]["status"] for change in Replayed(events).changes] == [
        "Progressing",
        "Healthy",
        "Progressing",
    ]


def healths(events):
    return [change["data"]["health"] for change in Replayed(events).changes]


@pytest.mark.parametrize(
    ("older", "newer"),
    [
        ("1772442000040017001", "1772442000040023001"),
        ("999999999999999999", "1000000000000000000"),
        (str(2**64 - 1), str(2**64)),
        ("9" * 40, "1" + "0" * 40),
        ("0" * 30 + "7", "8"),
    ],
)
def test_versions_of_any_length_compare_as_integers(older, newer):
    first = deployment(available=0, resourceVersion=older)
    assert healths([first, deployment(resourceVersion=newer), first]) == ["Progressing", "Healthy"]


def listed(at, number, *, began=None, **more):
    """An event of a sender whose last list began at that second."""
    epoch = {} if began is None else {"epoch": format_time(START + began)}
    return deployment(at=at, resourceVersion=str(number), **more) | epoch


@pytest.mark.parametrize("before", [0, None], ids=["from a sender with epochs", "from one without"])
def test_a_new_epoch_outranks_higher_versions_and_its_past_stays_past(before):
    events = [
        listed(1, 900, began=before),
        listed(20, 5, began=10, available=0),
        listed(30, 6, began=10, type="DELETED"),
    ]
    assert healths(events) == ["Healthy", "Progressing", "Deleted"]
    if before is not None:
        assert healths(events * 2) == healths(events)


def test_a_restore_brings_back_what_was_deleted_since_its_backup():
    events = [listed(1, 5, began=0), listed(2, 5, began=0, type="DELETED"), listed(20, 5, began=10)]
    assert healths(events) == ["Healthy", "Deleted", "Healthy"]


def test_a_restore_brings_back_a_root_that_a_namesake_had_replaced():
    successor = {"uid": "new", "creationTimestamp": format_time(START + 3)}
    events = [
        listed(1, 5, began=0),
        listed(2, 6, began=0, type="DELETED"),
        listed(3, 7, began=0, **successor),
        listed(20, 5, began=10, available=0),
        listed(20, 7, began=10, type="DELETED", **successor),
        listed(30, 6, began=10),
        listed(40, 7, began=10, type="DELETED"),
    ]
    told = [(change["data"]["resource"]["uid"], change["data"]["health"]) for change in Replayed(events).changes]
    assert told[3:] == [("new", "Deleted"), ("uid-web", "Progressing"), ("uid-web", "Healthy"), ("uid-web", "Deleted")]


def test_an_epoch_outlasts_later_events_that_have_none():
    engine, events = Clocked(), [listed(1, 900, available=0), listed(20, 5, began=10), listed(30, 6)]
    assert [len(engine.at(at, one)) for at, one in zip((1, 20, 30), events, strict=True)] == [1, 1, 0]
    partition = engine.partition
    assert step(partition, route(json.dumps(events[0]).encode(), received=START + 1)[0][1], 1000) == []


def test_an_epoch_far_in_the_future_does_not_outrank_later_lists():
    events = [listed(1, 900, began=10**8), listed(20, 5, began=10, available=0), listed(20, 6, began=10)]
    assert healths(events) == ["Healthy", "Progressing", "Healthy"]


def test_a_deleted_namesake_removes_a_child_whose_uid_is_not_known():
    engine = Clocked()
    engine.at(1, deployment(), pod(waiting="CrashLoopBackOff"))
    metadata = {"namespace": "ml", "name": "web-1", "uid": "gone", "ownerReferences": [{"controller": True}]}
    gone = {"apiVersion": "v1", "kind": "Pod", "metadata": metadata}
    assert [change["health"] for change in engine.at(2, {"type": "DELETED", "object": gone})] == ["Healthy"]


def test_senders_that_overlap_are_still_ordered_by_version():
    events = [
        listed(11, 6, began=0),
        listed(12, 5, began=10, available=0),
        listed(13, 7, began=10, available=0),
        listed(14, 8, began=0),
        listed(15, 9, available=0),
    ]
    assert healths(events) == ["Healthy", "Progressing", "Healthy", "Progressing"]


def test_a_version_that_goes_back_without_an_epoch_is_counted_and_a_repeat_is_not():
    engine, (old, new) = Clocked(), (listed(1, 899, available=0), listed(2, 900))
    engine.at(2, old, new, old, new)
    assert not engine.went_back
    assert engine.at(50, listed(50, 5, type="DELETED")) == []
    assert engine.went_back == {"default": 1}


def test_a_deletion_that_overtakes_its_object_is_still_the_last_word():
    added, deleted = deployment(), deployment(type="DELETED")
    assert [record["status"] for record in Replayed([deleted, added]).current.values()] == ["Deleted"]


def test_keys_are_percent_encoded_and_lead_back_to_their_row():
    result = Replayed([event("example.com/v1", "Thing", "a/b ü") | {"cluster": "arn:aws/eu"}])

    (change,), (key,) = result.changes, result.current
    assert (change["source"], change["subject"]) == (
        "/statusflow/arn%3Aaws%2Feu",
        "arn%3Aaws%2Feu/example.com/Thing/ml/a%2Fb%20%C3%BC",
    )
    assert keys.root_of(key) == ("arn%3Aaws%2Feu/ml:example.com/Thing/ml/a%2Fb%20%C3%BC", "uid-a/b ü")


def test_a_renamed_llm_keeps_its_key():
    rows = [
        {"resource": "llms", "event_type": "UPDATE", "object": {"id": "7", "name": name}} for name in ("old", "new")
    ]
    ((key, record),) = Replayed(rows).current.items()
    assert (key, record["resource"]["name"], record["version"]) == ("default/cloudpods.org/LLM//7/7", "new", 2)


def test_only_the_named_labels_are_copied():
    (record,) = Replayed(
        [deployment(labels={"team": "a", "app.kubernetes.io/name": "b", "teamster": "c"})]
    ).current.values()
    assert record["resource"]["labels"] == {"app.kubernetes.io/name": "b", "team": "a"}


def test_without_a_version_a_lower_offset_is_newer_only_in_a_topic_that_was_made_again():
    held = Version(None, False, 0, received=1000, origin=1, offset=50, stamp=0)

    assert not Version(None, False, 0, received=1001, origin=1, offset=3, stamp=0).supersedes(held)
    assert Version(None, False, 0, received=2000, origin=1, offset=3, stamp=0).supersedes(held)
