"""Restoring a partition over rows that are held already, and giving one up. Neither needs a broker."""

import asyncio
import json
import weakref

import pytest

from statusflow.kafka.batches import PartitionBatch
from statusflow.metrics.labels import Labeller
from statusflow.worker.partitions import OwnedPartition, OwnedPartitions
from tests.support.objects import START, deployment
from tests.support.stages import EVALUATOR, route, stored_rows
from tests.worker.changelog.twin import FACTS, TOPICS, MemoryLog, Worker


def work(log, events):
    for one in events:
        for shard, fact in route(json.dumps(one).encode(), received=START):
            log.append(TOPICS.facts, shard.encode(), fact)
    return Worker(log, EVALUATOR).drain().partition


def read(owned, log):
    records = log.topics[TOPICS.changelog]
    owned.restore(PartitionBatch(FACTS, records, len(records)))


@pytest.mark.slow
def test_what_another_owner_wrote_meanwhile_is_laid_over_what_is_held():
    log, owned = MemoryLog(), OwnedPartition(EVALUATOR, Labeller())
    work(log, [deployment("a"), deployment("b")])
    read(owned, log)
    asyncio.run(owned.finish_restoring(0))

    expected = work(log, [deployment("b", available=0), deployment("c")])
    read(owned, log)
    asyncio.run(owned.finish_restoring(log.committed))

    assert stored_rows(owned.rows).keys() == stored_rows(expected).keys()
    assert [(count.health, count.roots) for count in owned.counts.for_topic()] == [("Healthy", 2), ("Progressing", 1)]


@pytest.mark.slow
def test_a_stale_write_loses_also_to_a_restore_that_was_broken_off():
    log, owned = MemoryLog(), OwnedPartition(EVALUATOR, Labeller())
    work(log, [deployment(f"d{n}", available=0) for n in range(600)])
    stale = list(log.topics[TOPICS.changelog])
    expected = work(log, [deployment(f"d{n}") for n in range(600)])
    read(owned, log)
    restoring = owned.finish_restoring(log.committed)
    restoring.send(None)
    restoring.close()
    assert 0 < len(owned.rows) < len(expected)

    log.extend((record.topic, record.key, record.value) for record in stale)
    read(owned, log)
    asyncio.run(owned.finish_restoring(log.committed))

    assert (stored_rows(owned.rows), len(owned.recovery.overwritten)) == (stored_rows(expected), 1200)


@pytest.mark.slow
@pytest.mark.parametrize(("numbers", "keep"), [([1], True), ([0], False)], ids=["revoked", "owned by another between"])
def test_a_partition_that_is_given_up_is_freed_at_once(numbers, keep):
    log, partitions = MemoryLog(), OwnedPartitions(EVALUATOR, Labeller())
    work(log, [deployment()])
    partitions.assign([0], keep=False)
    read(owned := partitions.by_number[0], log)
    asyncio.run(owned.finish_restoring(0))
    index = weakref.ref(owned.rows.objects)

    partitions.assign(numbers, keep=keep)

    assert (index(), len(partitions)) == (None, 0)
