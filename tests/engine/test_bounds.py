"""State is bounded, and nothing that a live root needs is lost to the bounds."""

import json
from dataclasses import replace

import pytest

from statusflow.engine.policy import Policy
from statusflow.engine.route.intake import Rules
from statusflow.kinds import kubernetes
from statusflow.kinds.children import pod_facts
from statusflow.kinds.registry import Registry
from tests.support.objects import Clocked, Replayed, deployment, event, owned_by, pod


@pytest.mark.slow
def test_endless_churn_keeps_the_table_flat():
    engine, sizes = Clocked(), []
    engine.at(0, deployment())
    for second in range(1000, 2000):
        engine.at(second, pod(f"web-{second}"), pod(f"web-{second}", type="DELETED"))
        sizes.append(len(engine.partition.objects))

    assert max(sizes) == sizes[-1] == 101


def test_a_deleted_root_and_its_leftovers_go_after_the_retention():
    engine = Clocked()
    engine.at(0, deployment(), pod())
    engine.at(500, deployment(type="DELETED"))

    engine.at(599)
    assert ([record.status for record in engine.current.values()], engine.names) == (["Deleted"], ["web", "web-1"])
    engine.at(600)
    assert (engine.current, list(engine.partition)) == ({}, ["checkpoint"])


def test_a_replaced_root_is_tombstoned_and_its_successor_stays():
    engine = Clocked()
    engine.at(0, deployment(), deployment(uid="second"))
    assert len(engine.current) == 2
    engine.at(100)
    assert [record.resource.uid for record in engine.current.values()] == ["second"]


def test_a_replaced_pod_does_not_come_back_when_its_successor_expires():
    engine = Clocked()
    engine.at(0, deployment(), pod(waiting="ErrImagePull"), pod(uid="second"), pod(uid="second", type="DELETED"))
    engine.at(50, pod(waiting="ErrImagePull"))

    assert engine.at(120, deployment()) == []
    engine.at(150)
    assert engine.names == ["web"]


def test_children_without_a_root_expire_and_those_of_a_live_one_never():
    engine = Clocked()
    engine.at(0, pod("orphan-1", of="orphan", waiting="ErrImagePull"), pod(waiting="ErrImagePull"), deployment())

    *_, change = engine.at(10_000, deployment(available=0))

    assert [cause["name"] for cause in change["causes"]] == ["web-1"]
    assert engine.names == ["web", "web-1"]


def test_a_failure_keeps_the_causes_of_ten_deleted_pods_and_no_more():
    engine, owner = Clocked(), {"ownerReferences": owned_by("batch/v1", "Job", "train"), "of": None}
    engine.at(0, event("batch/v1", "Job", "train", status={"active": 1}))
    for n in reversed(range(30)):
        engine.at(
            1000 - 10 * n, pod(f"p{n:02}", waiting="ErrImagePull", **owner), pod(f"p{n:02}", type="DELETED", **owner)
        )

    failed = event("batch/v1", "Job", "train", status={"conditions": [{"type": "Failed", "status": "True"}]})
    (change,) = engine.at(10_000, failed)

    first_ten = [f"p{n:02}" for n in range(10)]
    assert ([cause["name"] for cause in change["causes"]], engine.names) == (first_ten, [*first_ten, "train"])


def test_a_cloudpods_server_lasts_as_long_as_its_llm():
    def row(resource, type="UPDATE", **columns):
        return {"resource": resource, "event_type": type, "object": columns}

    engine = Clocked()
    engine.at(0, row("llms", id="l", cmp_id="s"), row("servers", id="s", status="running", hypervisor="pod"))
    engine.at(0, row("servers", id="no-llm"), row("containers", id="nor-this", guest_id="no-llm"))
    (change,) = engine.at(10_000, row("containers", id="c", guest_id="s", status="probing"))
    assert (change["status"], engine.names) == ("probing", ["c", "l", "s"])

    engine.at(10_001, row("llms", "DELETE", id="l", cmp_id="s"))
    engine.at(10_101)
    assert engine.names == []


def test_in_a_crowded_shard_deleted_versions_go_before_anything_is_truncated():
    engine = Clocked(max_shard_objects=50)
    engine.at(0, deployment(), pod("well"), pod("bad", waiting="ErrImagePull"))
    engine.at(1, *(pod(f"old-{n}", type="DELETED") for n in range(200)))
    engine.at(2)

    (record,) = engine.current.values()
    assert (record.truncated, record.health, len(engine.names)) == (False, "Degraded", 46)
    assert "well" in engine.names
    assert len(engine.partition._expiries._heap) < 50, "what was let go must not wait in memory for its retention"


def test_past_the_cap_a_root_is_truncated_and_still_names_a_broken_pod():
    crowd = [pod("early", waiting="ErrImagePull"), *(pod(f"web-{n}") for n in range(200))]
    elsewhere = [deployment(namespace="quiet"), pod(namespace="quiet")]

    crowded, quiet = Replayed([deployment(), *elsewhere, *crowd], Policy(max_shard_objects=50)).current.values()

    assert (crowded["truncated"], [cause["name"] for cause in crowded["causes"]]) == (True, ["early"])
    assert not quiet["truncated"]


def test_texts_are_cut_at_four_kilobytes():
    (record,) = Replayed([pod(of=None, waiting="ErrImagePull", message="é" * 10_000)]).current.values()
    assert 4000 < len(record["message"].encode()) <= 4096
    assert record["causes"][0]["message"] == record["message"]


def test_a_resolver_that_raises_makes_only_its_own_root_unknown():
    def fail(*_):
        raise KeyError("hunter2")

    for half in ("read", "resolve"):
        broken = replace(kubernetes.RESOLVER, name="broken", **{half: fail})
        rules = Rules(Registry(plugins={("apps", "Deployment"): broken}))
        records = Replayed([deployment(), pod(of=None)], rules=rules).current.values()

        assert [(r["health"], r["reason"]) for r in records] == [("Unknown", "ResolverError"), ("Healthy", "Ready")]
        assert "hunter2" not in json.dumps(list(records))


def test_a_mistake_in_reading_a_child_is_a_dead_letter(monkeypatch):
    monkeypatch.setattr(pod_facts, "diagnose", lambda pod: {}["hunter2"])
    result = Replayed([pod(), deployment()])

    assert [(item.reason, item.message.split()[0]) for item in result.rejected] == [("InternalError", "KeyError")]
    assert len(result.changes) == 1
