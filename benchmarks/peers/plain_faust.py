"""The job as Faust's guide writes it: an agent for each stage, `await topic.send`, and a table."""

import tempfile
from typing import Any

import faust
from faust.serializers import codecs

from benchmarks.peers import shared
from statusflow.engine import formats
from statusflow.engine.row import Row, Topic


class RowCodec(codecs.Codec):
    """So the memory table holds decoded rows, as statusflow's does, and only the changelog gets bytes."""

    def _dumps(self, row: Row) -> bytes:
        return formats.encode_row(row)

    def _loads(self, stored: bytes) -> Row:
        return formats.decode_row(stored)


app = faust.App(
    shared.PREFIX,
    broker=f"kafka://{shared.BROKER}",
    key_serializer="raw",
    value_serializer="raw",
    web_enabled=False,
    datadir=tempfile.mkdtemp(),
)
events = app.topic(f"{shared.PREFIX}.events")
topics = {topic: app.topic(name) for topic, name in shared.TOPIC_NAMES.items()}
table = app.Table("rows", partitions=8, schema=faust.Schema(key_serializer="json", value_serializer=RowCodec()))
table.value_serializer = RowCodec()


@app.agent(events)
async def route(stream: Any) -> None:
    async for event in stream.events():
        message = event.message
        for key, fact in shared.route(event.value, message.timestamp, message.partition, message.offset):
            await topics[Topic.FACTS].send(key=key.encode(), value=fact)


@app.agent(topics[Topic.FACTS])
async def resolve(stream: Any) -> None:
    async for event in stream.events():
        row_key = event.key.decode()
        row = table.get(row_key) or Row()
        changed, outputs = shared.step(row, event.value, event.message.offset)
        if changed:
            table[row_key] = row
        for topic, key, value in outputs:
            await topics[topic].send(key=key.encode(), value=value)


if __name__ == "__main__":
    app.main()
