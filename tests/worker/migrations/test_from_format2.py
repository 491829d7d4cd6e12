"""Tables that release 0.2 left in the middle of each situation and recording, converted on a log in memory."""

import gc
import json
from base64 import b64decode
from collections import Counter
from functools import cache

import pytest

from statusflow.engine.state import formats
from statusflow.engine.state.facts import Tick
from statusflow.kafka.topics import Topics
from statusflow.model.wire import encode_json
from statusflow.worker.changelog.commit import Committer
from statusflow.worker.changelog.generations import Marker, Seal, Stage
from statusflow.worker.migrations.conversion import Conversion
from tests.chaos.verifier import check_order, violations
from tests.support.cases import subset, with_times
from tests.support.objects import START, deployment
from tests.support.stages import EVALUATOR, route
from tests.worker.changelog.twin import LAYOUT, TOPICS, MemoryLog, Worker, run
from tests.worker.migrations.support import eventful_stories, run_on_release

pytestmark = pytest.mark.process

SOURCE = Topics("t", 2)


STORIES = {name: with_times(events) for name, events in eventful_stories().items()}


@pytest.fixture(autouse=True)
def _no_collection(monkeypatch):
    """A conversion collects garbage after each partition, which takes long in a process that holds all the tests."""
    monkeypatch.setattr(gc, "collect", lambda: 0)


class Reader:
    def __init__(self, log):
        self.topics = log.topics

    async def first_since(self, partitions, since):
        return {where: self.topics[where.topic][0] for where in partitions if self.topics[where.topic]}

    async def ends(self, partitions):
        return {where: len(self.topics[where.topic]) for where in partitions}

    async def read_ranges(self, ranges):
        for where, (start, end) in ranges.items():
            yield self.topics[where.topic][start:end]


class Table:
    """What release 0.2 left after the first `cut` events of a story."""

    def __init__(self, name, cut, left):
        self.name, self.cut, self.timers = name, cut, left["timers"]
        self.log, self._committed = MemoryLog(), left["committed"]
        for topic, records in left["topics"].items():
            for key, value, headers in records:
                headers = [(name, b64decode(one)) for name, one in headers]
                self.log.append(topic, key and key.encode(), value and b64decode(value), headers)

    def convert(self):
        """Gives today's worker, on the converted table."""

        async def deliver(outgoing):
            self.log.extend((topic, *record) for (topic, _), found in outgoing.records.items() for record in found)

        changelog, facts = (len(self.log.topics[name]) for name in (SOURCE.changelog, SOURCE.facts))
        seal = Seal(START, {0: changelog}, {0: facts}, {0: self._committed}, {0: self.cut})
        marker = Marker(TOPICS.generation, formats.FORMAT, Stage.SEALED, 1, 1, SOURCE.generation, seal)
        conversion = Conversion("t", EVALUATOR, marker, seal, Reader(self.log), Committer(LAYOUT, deliver))
        run(conversion.run(run(conversion.read_announced())))
        return Worker(self.log, EVALUATOR)

    def changes(self):
        """As a subscriber keeps them: the first copy of each."""
        first = {}
        for event in (json.loads(record.value) for record in self.log.topics[TOPICS.changes]):
            first.setdefault(event["id"], event)
        return list(first.values())


def tables(releases, ending, shares):
    cuts = [(name, max(1, round(len(events) * share))) for name, events in STORIES.items() for share in shares]
    left = run_on_release(releases["0.2"], "released_log", ([STORIES[name][:cut], ending] for name, cut in cuts))
    return [Table(name, cut, one) for (name, cut), one in zip(cuts, left, strict=True)]


def carry_on(worker, name, first=0, without=()):
    """To the end of the story, and for a minute more. It leaves out the objects whose uids are in `without`."""
    for offset, (time, event) in enumerate(STORIES[name][first:], first):
        if without and event["object"]["metadata"].get("uid") in without:
            continue
        for shard, fact in route(json.dumps(event).encode(), offset, time, clock=time):
            worker.log.append(TOPICS.facts, shard.encode(), fact)
    worker.log.append(TOPICS.facts, None, formats.encode_fact(Tick(STORIES[name][-1][0] + 60)))
    return worker.drain()


def records(worker):
    return {status.uid: json.loads(encode_json(status.record)) for status in worker.partition.statuses.values()}


def states(found):
    return {uid: (one["status"], one["health"], one["sequence"]) for uid, one in found.items()}


def healths(worker):
    return {uid: record["health"] for uid, record in records(worker).items()}


@cache
def uninterrupted(name, without):
    return healths(carry_on(Worker(MemoryLog(), EVALUATOR), name, without=without))


def uncounted(table):
    """Release 0.2 did not count a Spark application's failed executors, so those that were deleted leave no trace."""
    deleted = (
        event["object"]["metadata"] for _, event in STORIES[table.name][: table.cut] if event["type"] == "DELETED"
    )
    return frozenset(one["uid"] for one in deleted if one.get("labels", {}).get("spark-role") == "executor")


def last_heard(changes):
    return {change["data"]["resource"]["uid"]: change["data"] for change in changes}


def test_a_table_at_rest_keeps_its_records_and_timers_and_announces_nothing(releases):
    timers = 0
    for table in tables(releases, "stopped", (0.4, 0.7, 1)):
        before = table.log.copy()

        worker = table.convert().drain()

        for topic in (TOPICS.changes, TOPICS.actions, TOPICS.revisions, TOPICS.current):
            assert table.log.topics[topic] == before.topics[topic], (table.name, table.cut)
        published = (json.loads(record.value) for record in before.topics[TOPICS.current])
        current = {record["resource"]["uid"]: record for record in published}
        assert subset(current, records(worker)) == current, (table.name, table.cut)
        assert {status.key: EVALUATOR.due(status) for status in worker.partition.statuses.values()} == table.timers
        timers += any(table.timers.values())
    assert timers > 50


def test_after_a_kill_nothing_is_lost_doubled_or_reordered(releases):
    in_flight = 0
    for table in tables(releases, "killed", (0.3, 0.6, 0.9)):
        told = table.changes()

        worker = table.convert()
        in_flight += table.changes() != told
        # The commit on the input lagged, so its last events are routed again.
        carry_on(worker, table.name, first=max(0, table.cut - 2))

        faults, copies = Counter(), {record.value for record in table.log.topics[TOPICS.changes]}
        check_order(table.changes(), faults)
        assert (violations(faults), len(copies)) == ({}, len(table.changes())), (table.name, table.cut)
        assert states(last_heard(table.changes())) == states(records(worker)), (table.name, table.cut)

        # As when `collect` is replaced and lists everything: some kinds have a resolver only today.
        carry_on(worker, table.name)
        assert healths(worker) == uninterrupted(table.name, uncounted(table)), (table.name, table.cut)
    assert in_flight > 30


def test_a_root_goes_on_from_what_the_release_announced_in_a_conversion_that_it_did_not_finish(releases):
    for table in tables(releases, "converting", (0.4, 0.7, 1)):
        table.convert()  # as if this one was killed too, just before its marker
        worker = table.convert()

        assert states(last_heard(table.changes())) == states(records(worker)), (table.name, table.cut)
        carry_on(worker, table.name, first=table.cut)
        assert states(last_heard(table.changes())) == states(records(worker)), (table.name, table.cut)


def test_a_deletion_is_announced_although_the_release_had_used_its_id_for_another_change(releases):
    events = [(START, deployment()), (START + 1, deployment(type="DELETED"))]
    (left,) = run_on_release(releases["0.2"], "released_log", [[events, "stopped"]])
    table = Table("deleted", 2, left)
    _, deletion = table.log.topics[TOPICS.changes]
    other = json.loads(deletion.value)
    other["data"] |= {"status": "Degraded", "health": "Degraded"}
    deletion.value = json.dumps(other).encode()

    worker = table.convert()
    table.log.append(TOPICS.facts, None, formats.encode_fact(Tick(START + 2)))
    worker.drain()

    assert [change["data"]["health"] for change in table.changes()] == ["Healthy", "Degraded", "Deleted"]
