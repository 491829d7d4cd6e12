"""The job as Quix Streams' guide writes it: a dataframe for each stage, and its RocksDB state with a changelog."""

import tempfile
from typing import Any

from quixstreams import Application, State, message_context
from quixstreams.models import Serializer

from benchmarks.peers import shared
from statusflow.engine.state import formats


class LastItem(Serializer):
    def __call__(self, value: tuple[Any, ...], ctx: Any) -> Any:
        return value[-1]


def route(value: bytes, key: Any, timestamp: int, headers: Any) -> list[tuple[str, bytes]]:
    context = message_context()
    return shared.route(value, timestamp / 1000, context.partition, context.offset)


def resolve(fact: bytes, state: State) -> list[tuple[str, str, bytes]]:
    context = message_context()
    rows, outputs = shared.apply(fact, context.partition, context.offset)
    for row in rows:
        state.set_bytes(row.key, formats.encode_row(row))
    return outputs


def main() -> None:
    app = Application(
        shared.BROKER,
        consumer_group=shared.PREFIX,
        auto_offset_reset="earliest",
        state_dir=tempfile.mkdtemp(),
        loglevel="WARNING",
    )
    plain = {"key_serializer": "str", "value_serializer": LastItem(), "value_deserializer": "bytes"}
    topics = {name: app.topic(name, **plain) for name in (shared.TOPICS.facts, *shared.OUTPUTS)}
    facts = topics[shared.TOPICS.facts]

    events = app.dataframe(app.topic(shared.TOPICS.events, value_deserializer="bytes"))
    events.apply(route, expand=True, metadata=True).to_topic(facts, key=lambda routed: routed[0])
    outputs = app.dataframe(facts).apply(resolve, stateful=True, expand=True)
    outputs.to_topic(lambda output, *_: topics[output[0]], key=lambda output: output[1])
    app.run()


if __name__ == "__main__":
    main()
