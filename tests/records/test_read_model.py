"""Which record of a key is kept, and in what order."""

import json
import random

import pytest

from statusflow.engine.local import LocalEngine
from statusflow.engine.policy import Policy
from statusflow.engine.route.intake import Rules
from statusflow.ingest.envelopes.decode import decode
from statusflow.records.read_model import ReadModel
from statusflow.sources.engine_feed import EngineFeed
from tests.records.support import by_key, model_of, names, record
from tests.support.objects import START, deployment, pod

FIRST_SEEN = "2026-03-02T09:00:00Z"


def value(**fields):
    return json.dumps(record(**fields)).encode()


@pytest.mark.parametrize(
    ("first_seen", "version", "kept"),
    [
        (FIRST_SEEN, 4, "Held"),
        (FIRST_SEEN, 5, "New"),
        (FIRST_SEEN, 6, "New"),
        ("2026-03-02T08:59:59.900Z", 9, "Held"),
        ("2026-03-02T09:00:00.500Z", 1, "New"),
    ],
)
def test_a_stale_record_loses(first_seen, version, kept):
    model = model_of({"key": record(status="Held", first_seen=FIRST_SEEN, version=5)})
    assert model.apply_record("key", value(status="New", first_seen=first_seen, version=version))
    assert [root.status for root in model.roots()] == [kept]


def test_a_tombstone_removes_its_root_and_any_record_may_follow():
    model = model_of({"a": record("a", version=5), "b": record("b")})
    id = model.roots()[0].id
    assert model.apply_record("a", None)
    assert (names(model.roots()), model.root(id)) == (["b"], None)
    model.apply_record("a", value(name="a", version=1))
    assert model.root(id).name == "a"


def test_only_news_wakes_a_listener():
    model = model_of({"key": record(version=5)})
    with model.listener() as news:
        for key, message in (("key", value(version=5)), ("key", value(version=4)), ("key", b"{}"), ("other", None)):
            model.apply_record(key, message)
        assert (news.is_set(), model.revision) == (False, 1)
        model.apply_record("key", value(version=6))
        assert (news.is_set(), model.revision) == (True, 2)


@pytest.mark.parametrize(
    "junk",
    [b"", b"[]", b"{}", b"[" * 100_000, value(health="Fine"), value(later="FIELD").replace(b"FIELD", b"\xff")],
    ids=["empty", "array", "object", "deep", "health", "encoding"],
)
def test_what_is_no_record_changes_nothing(junk):
    model = model_of({"key": record()})
    assert not model.apply_record("key", junk)
    assert [root.lossless().fields for root in model.roots()] == [record()]


def test_unknown_fields_pass_through():
    later = record(later={"a": [1]})
    later["resource"]["later"] = True
    assert [root.lossless().fields for root in model_of({"key": later}).roots()] == [later]


def test_an_id_depends_only_on_the_key():
    [root] = model_of(by_key(record())).roots()
    assert root.id == "cd9f888d3a51ee5475a7"


def test_worst_first_then_stuck_kind_cluster_namespace_and_name():
    expected = [
        record("failed", health="Failed"),
        record("stuck", health="Degraded", stuck=True),
        record("degraded", health="Degraded"),
        *(record(health, health=health) for health in ("Unknown", "Progressing", "Suspended")),
        record("z", kind="DaemonSet", cluster="us"),
        record("y", cluster="eu", namespace="ml"),
        record("w", cluster="eu", namespace="ml-2"),
        record("x", cluster="eu", namespace="ml-2"),
        record("v", cluster="eu-2", namespace="a"),
        *(record(health, health=health) for health in ("Succeeded", "Deleted")),
    ]
    assert [root.lossless().fields for root in model_of(by_key(*reversed(expected))).roots()] == expected


def test_the_order_that_is_kept_equals_a_fresh_sort():
    kept, fresh, chance = ReadModel(), ReadModel(), random.Random(1)
    for version in range(2000):
        fields = {"version": version, "health": chance.choice(["Healthy", "Degraded"]), "stuck": chance.random() < 0.3}
        key, message = str(chance.randrange(40)), value(**fields) if version % 5 else None
        kept.roots()
        kept.apply_record(key, message)
        fresh.apply_record(key, message)
    assert len(kept) > 20
    assert kept.roots() == fresh.roots()


def test_it_follows_the_engine_until_a_deleted_root_expires():
    policy = Policy()
    engine, model = LocalEngine(policy, Rules(), "default"), ReadModel()
    feed = EngineFeed(engine, model)

    def after(*events):
        for event in events:
            engine.receive(decode(json.dumps(event).encode()), START)
        feed.catch_up()
        return [(root.name, root.health) for root in model.roots()]

    assert after(deployment("api"), deployment()) == [("api", "Healthy"), ("web", "Healthy")]
    assert after(pod(waiting="ErrImagePull")) == [("web", "Degraded"), ("api", "Healthy")]
    assert after(deployment("api", type="DELETED")) == [("web", "Degraded"), ("api", "Deleted")]
    engine.advance(START + 2 * policy.retention)
    assert after() == [("web", "Degraded")]
