"""Faults of aiokafka's clients that statusflow works around."""

import asyncio

import pytest

from statusflow._util.tasks import in_own_thread
from statusflow.cli.running import until_stopped
from statusflow.errors import BrokerError, StatusflowError
from statusflow.kafka import connection
from statusflow.kafka.offsets import attempt
from statusflow.kafka.topics import partitions_of


def test_a_cancellation_that_escapes_a_client_ends_its_subscriber():
    async def source():
        yield 1
        raise asyncio.CancelledError

    async def read():
        return [value async for value in in_own_thread(source())]

    with pytest.raises(StatusflowError, match="broken off"):
        asyncio.run(read())


def test_a_cancellation_that_escapes_a_client_is_kafka_trouble_and_never_a_clean_exit(pipeline):
    async def escape():
        raise asyncio.CancelledError

    async def read():
        assert not await attempt(escape)
        async with connection.consumer(pipeline.settings()):
            await escape()

    with pytest.raises(BrokerError, match="broken off"):
        asyncio.run(read())
    with pytest.raises(StatusflowError, match="nobody asked it to stop"):
        until_stopped(escape())


def test_a_question_for_any_broker_passes_over_one_that_is_down(pipeline, monkeypatch):
    pipeline.create("there")

    async def ask():
        async with connection.admin(pipeline.settings()) as admin:
            choices = iter([99, 99, 0])
            monkeypatch.setattr(admin._client, "get_random_node", lambda: next(choices))
            return await partitions_of(admin, [pipeline.topic("there")])

    assert list(asyncio.run(ask())) == [pipeline.topic("there")]
