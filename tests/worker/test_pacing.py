"""When a worker fetches. The time is passed in, so nothing here waits."""

import asyncio

import confluent_kafka
import pytest
from aiokafka import AIOKafkaConsumer, TopicPartition

from statusflow.kafka.batches import PartitionBatch
from statusflow.worker.faust.fetching import has_more
from statusflow.worker.pacing import FetchPlan, Pacer

EVENTS, FACTS, ELSEWHERE = TopicPartition("events", 0), TopicPartition("facts", 0), TopicPartition("facts", 1)
ASSIGNED = {EVENTS, FACTS}


@pytest.fixture
def pacer():
    return Pacer(2, "facts")


def turn(pacer, now, found=None, end=1, is_behind=False):
    plan = pacer.plan(ASSIGNED, now)
    batches = [PartitionBatch(found, ["a record"], end)] if found else []
    pacer.note_fetch(batches, behind={found} if is_behind else set(), now=now + plan.rest)
    return plan


def test_a_trickle_is_taken_once_in_an_interval_of_which_the_work_is_a_part(pacer):
    turn(pacer, 100, EVENTS)
    assert turn(pacer, 100.5, EVENTS).rest == 1.5
    assert turn(pacer, 103, EVENTS).rest == 1


def test_an_idle_worker_waits_for_nothing_but_the_next_event(pacer):
    turn(pacer, 100, EVENTS)
    assert turn(pacer, 100).rest == 2
    assert turn(pacer, 102.5).rest == 0


def test_a_backlog_is_never_paced_and_its_facts_wait_for_two_seconds_at_most(pacer):
    turn(pacer, 100, EVENTS, is_behind=True)
    pacer.note_delivery(FACTS, 0, 5)
    plans = [turn(pacer, now, EVENTS, is_behind=True) for now in (100, 101.9, 102, 103)]
    assert plans == [FetchPlan({EVENTS}), FetchPlan({EVENTS}), FetchPlan(ASSIGNED), FetchPlan({EVENTS})]


def test_the_facts_of_a_backlog_are_fetched_as_soon_as_it_ends(pacer):
    turn(pacer, 100, EVENTS, is_behind=True)
    pacer.note_delivery(FACTS, 0, 5)
    turn(pacer, 100.1, EVENTS)
    assert turn(pacer, 100.2)[:2] == ({FACTS}, 0)


def test_facts_do_not_wait_when_they_have_a_backlog_too_or_when_the_input_is_held_back(pacer):
    turn(pacer, 100, FACTS, is_behind=True)
    assert turn(pacer, 100.1, EVENTS, is_behind=True) == FetchPlan(ASSIGNED)
    assert pacer.plan({FACTS}, 100.2) == FetchPlan({FACTS})


def test_its_own_facts_are_fetched_at_once_and_do_not_put_off_the_next_input(pacer):
    turn(pacer, 100, EVENTS)
    pacer.note_delivery(FACTS, 0, 5)
    assert turn(pacer, 100.5, FACTS, end=5)[:2] == ({FACTS}, 0)
    assert turn(pacer, 101)[:2] == (ASSIGNED, 1)


def test_facts_for_another_worker_are_not_waited_for(pacer):
    turn(pacer, 100, EVENTS)
    pacer.note_delivery(ELSEWHERE, 0, 5)
    assert turn(pacer, 101)[:2] == (ASSIGNED, 1)


def test_facts_that_do_not_come_hold_up_the_input_only_once(pacer):
    turn(pacer, 100, EVENTS)
    pacer.note_delivery(FACTS, 0, 5)
    assert [turn(pacer, 101).partitions for _ in range(2)] == [{FACTS}, ASSIGNED]


def test_an_interval_of_zero_never_waits():
    pacer = Pacer(0, "facts")
    assert [turn(pacer, 100, EVENTS) for _ in range(2)] == [FetchPlan(ASSIGNED)] * 2


def test_a_transactions_marker_or_an_open_one_is_no_backlog(pipeline):
    pipeline.create("raw")
    where = TopicPartition(pipeline.topic("raw"), 0)
    producer = confluent_kafka.Producer(pipeline.client | {"transactional.id": pipeline.prefix})
    producer.init_transactions(60)
    for end in (producer.commit_transaction, producer.flush):
        producer.begin_transaction()
        for value in (b"1", b"2"):
            producer.produce(where.topic, value)
        end(60)

    async def read():
        consumer = AIOKafkaConsumer(bootstrap_servers=pipeline.bootstrap_servers, isolation_level="read_committed")
        async with consumer:
            consumer.assign([where])
            consumer.seek(where, 0)
            await consumer.getmany(timeout_ms=60_000, max_records=1)
            amid = has_more(consumer, where)
            await consumer.getmany(timeout_ms=60_000)
            return amid, has_more(consumer, where)

    assert asyncio.run(read()) == (True, False)
