"""The worker's second stage and its commit path, on a log in memory that can lose any part of a write.

Only Kafka's side is made up here. Turns, their two writes, recovery and the takeover are the worker's own code.
"""

from collections import defaultdict

from aiokafka import ConsumerRecord, TopicPartition

from statusflow.engine.partition import Partition
from statusflow.kafka.batches import PartitionBatch
from statusflow.kafka.topics import Topics
from statusflow.worker.changelog.commit import Committer
from statusflow.worker.changelog.layout import Layout
from statusflow.worker.changelog.recovery import Recovery
from statusflow.worker.changelog.resolving import Resolving, resumption

TOPICS = Topics("t")
LAYOUT = Layout(TOPICS, partitions=1, current=1, changes=1, revisions=1, actions=1, metrics=1)
FACTS = TopicPartition(TOPICS.facts, 0)


class Crash(Exception):
    def __init__(self, unsent):
        self.unsent = unsent
        """The records of the write that was under way, each after its topic."""


def run(coroutine):
    """Nothing here ever waits, so no event loop is needed."""
    try:
        coroutine.send(None)
    except StopIteration as end:
        return end.value
    raise AssertionError("it waited")


class MemoryLog:
    """Every topic has one partition."""

    def __init__(self, topics=(), committed=0):
        self.topics = defaultdict(list, {name: list(records) for name, records in dict(topics).items()})
        self.committed = committed
        """The group's commit on the facts."""

    def copy(self):
        return MemoryLog(self.topics, self.committed)

    def append(self, topic, key, value, headers=()):
        records = self.topics[topic]
        records.append(ConsumerRecord(topic, 0, len(records), 0, 0, key, value, None, 0, 0, headers))

    def extend(self, records):
        for record in records:
            self.append(*record)
        return self


class Worker:
    """Takes over what is in `log`. With `crash_at`, its write of that number raises `Crash` instead."""

    def __init__(self, log, evaluator, crash_at=None):
        self.log, self.writes, self._crash_at = log, 0, crash_at
        recovery = Recovery()
        recovery.read(log.topics[TOPICS.changelog], {})
        self.partition = Partition(evaluator, recovery.rows(log.committed))
        self.committer = Committer(LAYOUT, self._deliver)
        self.position = log.committed
        self._resolving = Resolving(lambda _: self.partition, self.committer.commit)

    async def _deliver(self, outgoing):
        records = [(topic, *record) for (topic, _), found in outgoing.records.items() for record in found]
        if records:
            if self.writes == self._crash_at:
                raise Crash(records)
            self.writes += 1
            self.log.extend(records)

    def drain(self, batch_size=lambda: 10**9, commits=lambda: True):
        """`commits` says after each batch whether the group's commit follows it or lags."""
        run(self.committer.commit(resumption(self.partition.statuses.values(), self.log.committed)))
        while records := self.log.topics[TOPICS.facts][self.position : self.position + batch_size()]:
            self.position += len(records)
            run(self._resolving.handle([PartitionBatch(FACTS, records, self.position)]))
            if commits():
                self.log.committed = self.committer.handled[FACTS]
        return self
