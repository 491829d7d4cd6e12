"""State is bounded, and nothing that a live root needs is lost to the bounds."""

import json
import random
import string
from dataclasses import replace

from statusflow.engine import family, formats
from statusflow.engine.intake import Rules
from statusflow.engine.local import LocalEngine
from statusflow.engine.policy import Policy
from statusflow.envelopes.decode import decode
from statusflow.kafka.connection import MAX_RECORD_BYTES
from statusflow.resolvers import children, core
from statusflow.resolvers.catalog import Catalog
from tests.support.objects import START, Replayed, deployment, pod


class Clocked(LocalEngine):
    def __init__(self):
        super().__init__(Policy(retention=100), Rules(), "default")

    def at(self, seconds, *events):
        published = self.receive(
            [item for event in events for item in decode(json.dumps(event).encode())], START + seconds
        )
        return [json.loads(change)["data"] for change in published.changes]

    @property
    def row(self):
        (row,) = self._rows.values()
        return row


def test_endless_churn_keeps_a_row_flat():
    engine, sizes = Clocked(), []
    engine.at(0, deployment())
    for second in range(1000, 2000):
        engine.at(second, pod(f"web-{second}"), pod(f"web-{second}", type="DELETED"))
        sizes.append(len(engine.row.children))

    assert max(sizes) == sizes[-1] == 100


def test_a_deleted_root_and_its_leftovers_go_after_the_retention():
    engine = Clocked()
    engine.at(0, deployment(), pod())
    engine.at(500, deployment(type="DELETED"))

    engine.at(599)
    assert ([record.status for record in engine.current.values()], len(engine.row.children)) == (["Deleted"], 1)
    engine.at(600)
    assert (engine.current, engine._rows) == ({}, {})


def test_a_replaced_root_is_tombstoned_and_its_successor_stays():
    engine = Clocked()
    engine.at(0, deployment(), deployment(uid="second"))
    assert len(engine.current) == 2
    engine.at(100)
    assert [record.resource.uid for record in engine.current.values()] == ["second"]


def test_children_without_a_root_expire_and_those_of_a_live_one_never():
    engine = Clocked()
    engine.at(0, pod("orphan-1", of="orphan", waiting="ErrImagePull"), pod(waiting="ErrImagePull"), deployment())

    *_, change = engine.at(10_000, deployment(available=0))

    assert [cause["name"] for cause in change["causes"]] == ["web-1"]
    assert list(engine._rows) == ["default/apps/Deployment/ml/web"]


def test_a_cloudpods_server_lasts_as_long_as_its_llm():
    def row(resource, type="UPDATE", **columns):
        return {"resource": resource, "event_type": type, "object": columns}

    engine = Clocked()
    engine.at(0, row("llms", id="l", cmp_id="s"), row("servers", id="s", status="running", hypervisor="pod"))
    (change,) = engine.at(10_000, row("containers", id="c", guest_id="s", status="probing"))
    assert change["status"] == "probing"

    engine.at(10_001, row("llms", "DELETE", id="l", cmp_id="s"))
    engine.at(10_101)
    assert engine._rows == {}


def test_deleted_versions_make_room_before_anything_is_truncated(monkeypatch):
    monkeypatch.setattr(family, "MAX_CHILDREN", 50)
    gone = [pod(f"old-{n}", type="DELETED") for n in range(200)]
    (record,) = Replayed([deployment(), pod("bad", waiting="ErrImagePull"), *gone]).current.values()
    assert (record["truncated"], record["health"]) == (False, "Degraded")


def test_past_the_cap_a_root_is_truncated_and_still_names_a_broken_pod():
    pods = [pod(f"web-{n}") for n in range(family.MAX_CHILDREN + 1)]
    (record,) = Replayed([deployment(), *pods, pod("late", waiting="ErrImagePull")]).current.values()
    assert (record["truncated"], [cause["name"] for cause in record["causes"]]) == (True, ["late"])


def test_a_row_of_text_that_does_not_compress_still_fits_one_kafka_record():
    chance, engine = random.Random(1), Clocked()
    engine.at(0, deployment())
    for n in range(3500):
        engine.at(0, pod(f"web-{n}", waiting="ErrImagePull", message="".join(chance.choices(string.printable, k=4000))))

    assert engine.row.record.truncated
    assert len(formats.encode_row(engine.row)) < MAX_RECORD_BYTES - 2**21


def test_texts_are_cut_at_four_kilobytes():
    (record,) = Replayed([pod(of=None, waiting="ErrImagePull", message="é" * 10_000)]).current.values()
    assert 4000 < len(record["message"].encode()) <= 4096
    assert record["causes"][0]["message"] == record["message"]


def test_a_resolver_that_raises_makes_only_its_own_root_unknown():
    def fail(*_):
        raise KeyError("hunter2")

    for half in ("read", "resolve"):
        broken = replace(core.RESOLVER, name="broken", **{half: fail})
        rules = Rules(Catalog(plugins={("apps", "Deployment"): broken}))
        records = Replayed([deployment(), pod(of=None)], rules=rules).current.values()

        assert [(r["health"], r["reason"]) for r in records] == [("Unknown", "ResolverError"), ("Healthy", "Ready")]
        assert "hunter2" not in json.dumps(list(records))


def test_a_mistake_in_reading_a_child_is_a_dead_letter(monkeypatch):
    monkeypatch.setattr(children, "diagnose", lambda pod: {}["hunter2"])
    result = Replayed([pod(), deployment()])

    assert [(item.reason, item.message.split()[0]) for item in result.rejected] == [("InternalError", "KeyError")]
    assert len(result.changes) == 1
