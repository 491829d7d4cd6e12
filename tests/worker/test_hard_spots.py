"""Timers, expiry, recovery and stale writes, on Apache Kafka."""

import json

import confluent_kafka
import pytest

from statusflow.engine.state import formats
from statusflow.model.event_types import STUCK
from tests.support.cases import CASES, json_lines
from tests.support.objects import deployment, pod
from tests.support.programs import http_get, wait_for

QUICK = ("--tick-interval", 0.2)


def statuses(pipeline):
    return {record["resource"]["name"]: record["status"] for record in pipeline.current().values()}


def table(pipeline):
    """The changelog as compaction would leave it."""
    last = {record.key().decode(): record.value() for record in pipeline.records("changelog")}
    return {key: formats.decode_row(value) for key, value in last.items() if value}


def test_a_backlog_fires_no_timer_early(pipeline):
    """The root is overdue by the time that its first event is read, and its second ends a long backlog."""
    pipeline.run("topics", "--input-partitions", 1)
    waiting = [deployment(name, available=0, at=0) for name in ("late", "never")]
    filler = [pod(f"filler-{n % 50}", of="filler", at=n / 20_000, annotations={"x": "x" * 2000}) for n in range(20_000)]
    pipeline.produce([*waiting, *filler, deployment("late", at=1)])

    pipeline.worker("--stuck-after", 1.5, "--tick-interval", 0.1)

    wait_for(lambda: any(change["type"] == STUCK for change in pipeline.changes()))
    pipeline.drain()
    assert [change["data"]["resource"]["name"] for change in pipeline.changes() if change["type"] == STUCK] == ["never"]


def test_transactions_an_abort_is_unseen_and_a_trailing_marker_stalls_no_timer(pipeline):
    pipeline.worker("--stuck-after", 1, "--input-partitions", 1, *QUICK)
    producer = confluent_kafka.Producer(pipeline.client | {"transactional.id": pipeline.prefix})
    producer.init_transactions(60)

    for name, end in (("committed", producer.commit_transaction), ("aborted", producer.abort_transaction)):
        producer.begin_transaction()
        producer.produce(pipeline.topic("events"), json.dumps(deployment(name, available=0)))
        producer.flush(60)
        end(60)

    pipeline.drain()
    wait_for(lambda: any(change["type"] == STUCK for change in pipeline.changes()))
    assert list(statuses(pipeline)) == ["committed"]


def test_a_settle_timer_fires_on_the_time_that_the_event_was_received(pipeline):
    (case,) = [case for case in CASES if case["name"] == "kuscia-no-task-resources"]
    pipeline.create("old", retention_ms=-1)  # or the broker may remove so old a record before it is read
    pipeline.produce(
        [{k: v for k, v in e.items() if k != "at"} for e in case["events"]], "old", timestamp=1_700_000_000_000
    )

    pipeline.worker("--input", pipeline.topic("old"), "--stuck-after", 0, *QUICK)

    wait_for(lambda: len(pipeline.changes()) >= 2)
    assert [change["data"]["reason"] for change in pipeline.changes()] == [
        "AwaitingTaskResources",
        "TooFewTaskResources",
    ]


def test_retention_tombstones_and_recovery_from_a_compacted_changelog(pipeline):
    worker = pipeline.worker("--retention", 1, "--partitions", 1, *QUICK)
    eager = {"segment.ms": 100, "min.compaction.lag.ms": 0, "min.cleanable.dirty.ratio": 0, "delete.retention.ms": 0}
    pipeline.configure("changelog", eager)
    pipeline.feed([deployment("stays"), pod("stays-1", of="stays", waiting="ErrImagePull")])

    def compacted():
        name = f"churn-{len(pipeline.changes())}"
        pipeline.produce(
            [deployment(name), pod(name, of=name), pod(f"{name}-2", of="nothing"), deployment(name, type="DELETED")],
            partition=0,
        )
        pipeline.drain()
        return len(pipeline.records("changelog")) < pipeline.offsets("changelog")[0][1] / 2

    wait_for(compacted)
    wait_for(lambda: list(statuses(pipeline)) == ["stays"] and len(table(pipeline)) == 4, "the tombstones")
    assert sorted(key.partition(":")[0] for key in table(pipeline)) == ["checkpoint", "o", "o", "s"]
    assert "statusflow_table_rows 4.0" in http_get(f"{worker.url}/metrics")[1]
    assert worker.stop() == 0

    pipeline.worker()
    pipeline.feed([pod("stays-1", of="stays")])
    pipeline.drain()
    (record,) = pipeline.current().values()
    assert (record["health"], record["sequence"]) == ("Healthy", 3)


@pytest.mark.parametrize("owner", ["running", "yet to start"])
def test_stale_writes_are_repaired(pipeline, owner):
    """The test plays a frozen worker that wakes, by writing old records again."""
    worker = pipeline.worker("--partitions", 1, *QUICK)
    for available in (0, 1):
        pipeline.feed([deployment(available=available)])
        pipeline.drain()
    right, offsets = (pipeline.current(), table(pipeline).keys()), [row.offset for row in table(pipeline).values()]
    if owner != "running":
        worker.stop()

    for topic, count in (("changelog", 2), ("current", 1)):
        for stale in pipeline.records(topic)[:count]:
            pipeline.produce([stale.value()], topic, key=stale.key())
    pipeline.produce([stale.value()], "current", key=stale.key().replace(b"web", b"ghost"))
    if owner != "running":
        seen = json_lines(pipeline.run("get", "-o", "json").stdout)
        assert "Healthy" in [record["status"] for record in seen], "a reader ranks records by version"
        pipeline.worker(*QUICK)

    wait_for(lambda: (pipeline.current(), table(pipeline).keys()) == right)
    wait_for(lambda: [row.offset for row in table(pipeline).values()] == offsets)
    assert len(pipeline.records("changes")) == 2


def test_a_lost_current_is_published_again_and_a_lost_table_starts_afresh(pipeline):
    worker = pipeline.worker()
    pipeline.feed([first := deployment()])
    pipeline.drain()
    before = pipeline.current()
    worker.stop()

    pipeline.delete("current")
    worker = pipeline.worker(*QUICK)
    wait_for(lambda: pipeline.current() == before)
    worker.stop()

    pipeline.delete("changelog")
    pipeline.worker(*QUICK)
    wait_for(lambda: not pipeline.current())
    pipeline.feed([first])
    wait_for(lambda: statuses(pipeline) == {"web": "Healthy"})
    assert len(pipeline.changes()) == 2, "with a later first_seen, which subscribers take as news"


@pytest.mark.parametrize("name", ["events", "other"])
def test_when_the_groups_offsets_are_lost_old_input_announces_nothing(pipeline, name):
    """Pods that failed, recovered and were deleted long ago have no row left to tell that their events are old."""
    pipeline.create("other")
    flags = ("--retention", 1, "--partitions", 2, "--input", pipeline.topic("other"), *QUICK)
    worker = pipeline.worker(*flags)
    lives = [
        (pod(f"web-{n}", waiting="ErrImagePull"), pod(f"web-{n}"), pod(f"web-{n}", type="DELETED")) for n in range(3)
    ]
    gone = [deployment("gone"), deployment("gone", type="DELETED")]
    pipeline.produce([deployment(), *(one for life in lives for one in life), *gone], name, partition=0)
    pipeline.drain("other")
    wait_for(lambda: len(table(pipeline)) == 3, "the expiry")
    worker.stop()
    before = pipeline.changes(), pipeline.current()

    pipeline.admin.delete_consumer_groups([pipeline.prefix])[pipeline.prefix].result()
    pipeline.worker(*flags)
    pipeline.drain("other")

    assert (pipeline.changes(), pipeline.current()) == before
    pipeline.produce([pod("new", waiting="ErrImagePull")], name, partition=0)
    wait_for(lambda: len(pipeline.changes()) == len(before[0]) + 1, "new input to count")


def test_versions_that_go_back_without_an_epoch_are_warned_of_and_counted(pipeline):
    worker = pipeline.worker()
    pipeline.feed([deployment(resourceVersion="900"), deployment(resourceVersion="5", type="DELETED")])
    pipeline.drain()

    assert 'statusflow_versions_went_back_total{cluster="default"} 1.0' in http_get(f"{worker.url}/metrics")[1]
    assert "If etcd was restored" in worker.stderr


def test_a_table_that_is_ahead_of_its_facts_is_refused(pipeline):
    worker = pipeline.worker()
    pipeline.feed([deployment()])
    pipeline.drain()
    worker.stop()
    pipeline.delete("facts")

    done = pipeline.run("run", "--port", 0, check=False)

    assert (done.returncode, "delete both topics" in done.stderr) == (1, True)


@pytest.mark.parametrize(("topic", "what"), [("facts", "fact"), ("changelog", "row")])
def test_an_unknown_format_version_stops_the_worker(pipeline, topic, what):
    pipeline.run("topics")
    pipeline.produce([b"\x63 from a later release"], topic, key=b"k", partition=2)

    done = pipeline.run("run", "--port", 0, check=False)

    assert done.returncode == 1
    assert f"{pipeline.topic(topic)}[2] at offset 0: a {what} has format version 99" in done.stderr


def test_a_write_that_fails_ends_the_worker_and_loses_nothing(pipeline):
    worker = pipeline.worker()
    pipeline.configure("changes", {"max.message.bytes": 100})
    wait_for(lambda: refuses(pipeline, "changes"))

    pipeline.feed([deployment()])

    assert worker.popen.wait(90) == 1
    assert f"cannot write to {pipeline.topic('changes')}" in worker.stderr
    pipeline.configure("changes", {"max.message.bytes": 10**6})
    pipeline.worker()
    pipeline.drain()
    assert [change["data"]["status"] for change in pipeline.messages("changes") if change] == ["Healthy"]


def refuses(pipeline, topic):
    try:
        pipeline.produce([b"{}" + b" " * 200], topic)
    except AssertionError:
        return True
    return False
