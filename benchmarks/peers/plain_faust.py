"""The job as Faust's guide writes it: an agent for each stage, `await topic.send`, and a table."""

import tempfile
from typing import Any

import faust
from faust.serializers import codecs

from benchmarks.peers import shared
from statusflow.engine.state import formats
from statusflow.engine.state.rows import Row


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
events = app.topic(shared.TOPICS.events)
facts = app.topic(shared.TOPICS.facts)
topics = {name: app.topic(name) for name in shared.OUTPUTS}
table = app.Table("rows", partitions=8, schema=faust.Schema(key_serializer="json", value_serializer=RowCodec()))
table.value_serializer = RowCodec()


@app.agent(events)
async def route(stream: Any) -> None:
    async for event in stream.events():
        message = event.message
        for key, fact in shared.route(event.value, message.timestamp, message.partition, message.offset):
            await facts.send(key=key.encode(), value=fact)


@app.agent(facts)
async def resolve(stream: Any) -> None:
    async for event in stream.events():
        rows, outputs = shared.apply(event.value, event.message.partition, event.message.offset)
        for row in rows:
            table[row.key] = row
        for topic, key, value in outputs:
            await topics[topic].send(key=key.encode(), value=value)


if __name__ == "__main__":
    app.main()
