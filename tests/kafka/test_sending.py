"""Sending on Apache Kafka."""

import asyncio
import json

import pytest
from aiokafka import TopicPartition, errors

from statusflow import settings
from statusflow.kafka import sending


@pytest.mark.parametrize("refusal", [errors.OutOfOrderSequenceNumber, errors.UnknownProducerId])
def test_a_sender_outlives_its_producer_id(pipeline, monkeypatch, refusal):
    """Brokers since 2.5 no longer answer with the second, so the first is read as it."""
    pipeline.create("out")
    topic, ids = pipeline.topic("out"), []
    monkeypatch.setitem(errors.kafka_errors, errors.OutOfOrderSequenceNumber.errno, refusal)

    async def send():
        loaded = settings.load(bootstrap_servers=pipeline.bootstrap_servers)
        async with sending.sender(loaded, limit=200, records_per_producer=30) as sender:
            for number in range(5):
                outgoing = sending.Outgoing()
                for part in range(10):
                    outgoing.add(topic, 0, None, json.dumps([number * 10 + part, "x" * 50]).encode())
                await sender.deliver(outgoing)
                async with sender.producer() as producer:
                    ids.append((state := producer.client._txn_manager).producer_id)
                    if number == 0:
                        state.increment_sequence_number(TopicPartition(topic, 0), 1000)

    asyncio.run(send())

    assert [number for number, _ in pipeline.messages("out")] == list(range(50))
    # One was forgotten, and one had sent its share.
    assert [sorted(set(ids)).index(id) for id in ids] == [0, 1, 1, 2, 2]
