"""The follower on Apache Kafka. The tests of the commands that use it cover outages and consumer groups."""

import asyncio

import pytest
from aiokafka import TopicPartition

from statusflow.kafka.follower import Follower, WatchPolicy
from statusflow.kafka.topic_watch import TopicChanged

ALWAYS_LOOKING = WatchPolicy(look_seconds=0)
NEVER_LOOKING_AGAIN = WatchPolicy(look_seconds=3600)


async def numbers(batches):
    return [int(record.value) async for batch in batches for record in batch]


def test_each_way_to_read_gives_exactly_its_records(pipeline):
    pipeline.create("numbers")
    pipeline.produce(range(5), "numbers")
    settings, topic = pipeline.settings(), pipeline.topic("numbers")

    async def read():
        async with Follower.open(settings) as follower:
            assert await numbers(follower.read_ranges({TopicPartition(topic, 0): (1, 3)})) == [1, 2]
        async with Follower.watching(settings, topic, batch_size=2) as follower:
            assert await numbers(follower.catch_up()) == [0, 1, 2, 3, 4]
            assert await numbers(follower.catch_up()) == []
            pipeline.produce([5], "numbers")
            batch = await anext(batch async for batch in follower.follow() if batch)
            assert [record.value for record in batch] == [b"5"]

    asyncio.run(read())


@pytest.mark.parametrize(
    ("partitions", "policy"),
    [(1, NEVER_LOOKING_AGAIN), (2, ALWAYS_LOOKING)],
    ids=["noticed by the fetch alone", "with more partitions"],
)
def test_no_record_of_a_replaced_topic_is_handed_over(pipeline, partitions, policy):
    pipeline.create("numbers")
    pipeline.produce(range(3), "numbers")

    async def read():
        async with Follower.watching(pipeline.settings(), pipeline.topic("numbers"), policy=policy) as follower:
            assert await numbers(follower.catch_up()) == [0, 1, 2]
            # These calls block, so the follower sees nothing until the new topic has outgrown the old one.
            pipeline.recreate("numbers", partitions)
            pipeline.produce(range(10), "numbers", partition=0)
            with pytest.raises(TopicChanged, match="was deleted and made again") as raised:
                await anext(batch async for batch in follower.follow() if batch)
            assert raised.value.is_new

    asyncio.run(read())


def test_a_seek_during_a_fetch_drops_what_came_from_the_old_position(pipeline):
    """A rebalance seeks while the follower waits for Kafka to confirm a batch."""
    pipeline.create("numbers")
    pipeline.produce(range(5), "numbers")
    where, seeks = TopicPartition(pipeline.topic("numbers"), 0), []

    async def read():
        policy = WatchPolicy(look_seconds=3600, on_silence=lambda _: seeks and follower.seek(where, seeks.pop()))
        async with Follower.watching(pipeline.settings(), where.topic, policy=policy) as follower:
            seeks.append(3)
            assert await numbers(follower.catch_up()) == [3, 4]

    asyncio.run(read())
