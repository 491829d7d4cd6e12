"""Which events count, and what identifies a root."""

from statusflow.engine import keys
from statusflow.engine.facts import Revision
from tests.support.objects import Replayed, deployment, event


def revision(number=5, deleted=False, received=0.0, origin=0, offset=0, stamp=0):
    return Revision(number, deleted, received, origin, offset, stamp)


def test_an_equal_version_counts_once_as_a_deletion_or_under_other_rules():
    assert not revision().supersedes(revision())
    assert revision(deleted=True).supersedes(revision())
    assert not revision(deleted=True).supersedes(revision(deleted=True))
    assert revision(stamp=1).supersedes(revision())
    assert not revision(stamp=1).supersedes(revision(deleted=True))
    assert not revision(4, stamp=1).supersedes(revision())


def test_without_an_integer_version_the_source_orders_events():
    assert revision(None, offset=2).supersedes(revision(None, offset=1, received=9))
    assert not revision(None, offset=1).supersedes(revision(None, offset=1))
    assert revision(None, origin=1, received=2).supersedes(revision(None, offset=99, received=1))

    events = [deployment(available=n, resourceVersion=version) for n, version in ((0, "z"), (1, "a"), (0, "9" * 40))]
    assert [change["data"]["status"] for change in Replayed(events).changes] == [
        "Progressing",
        "Healthy",
        "Progressing",
    ]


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
    assert keys.row_key_of_record(key) == change["subject"]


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
