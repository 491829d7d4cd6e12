"""Commits a turn. Every write of a running worker goes through this module."""

from collections.abc import Awaitable, Callable

from aiokafka import TopicPartition

from statusflow.engine.state import formats, keys
from statusflow.engine.state.rows import Channel
from statusflow.kafka.sending import Outgoing, partition_for
from statusflow.model.event_types import CONTENT_TYPE
from statusflow.model.wire import encode_json
from statusflow.worker.changelog.layout import Layout
from statusflow.worker.changelog.recovery import tombstone_headers
from statusflow.worker.changelog.turn import Turn

Deliver = Callable[[Outgoing], Awaitable[None]]
"""Returns once every record is acknowledged. If it raises or never returns, any of them may have arrived."""

_CLOUD_EVENT = [("content-type", CONTENT_TYPE.encode())]


class Committer:
    def __init__(self, layout: Layout, deliver: Deliver) -> None:
        self.layout = layout
        self.handled: dict[TopicPartition, int] = {}
        """Everything below these offsets has had all of its effects delivered, so the group may commit them."""
        self.notes: dict[TopicPartition, str] = {}
        """The metadata to commit with those offsets."""
        self._deliver = deliver

    async def commit(self, turn: Turn) -> None:
        """Writes the turn in two steps.

        An error must end the process, because memory is then ahead of the changelog.
        """
        first, second = self._decisions(turn), self._consequences(turn)
        # 1. Write the decisions. After a crash here nothing has been announced, and missing rows are computed again.
        await self._deliver(first)
        # 2. Write their consequences. After a crash here the outboxes are sent again, and the object rows catch up.
        await self._deliver(second)
        # 3. Only now may the position pass these facts.
        for status in turn.outboxes:
            status.outbox = []
        self.handled.update(turn.positions)
        self.notes.update(turn.notes)

    def _decisions(self, turn: Turn) -> Outgoing:
        layout, topics, outgoing = self.layout, self.layout.topics, Outgoing()
        for shard, fact in turn.facts:
            for number in layout.partitions_of(shard):
                outgoing.add(topics.facts, number, shard.encode(), fact)
        for number, tick in turn.ticks.items():
            outgoing.add(topics.facts, number, None, formats.encode_fact(tick))
        for letter in turn.dead_letters:
            outgoing.add(topics.dead_letters, 0, None, encode_json(letter))
        for counts in turn.counts:
            key = str(counts.partition).encode()
            outgoing.add(topics.metrics, partition_for(key, layout.metrics), key, encode_json(counts))
        for word in turn.freshness:
            outgoing.add(topics.freshness, 0, keys.freshness_key(word).encode(), encode_json(word))
        for number, row in turn.status_rows:
            outgoing.add(topics.changelog, number, row.key.encode(), formats.encode_row(row))
        # A record is deleted before its status row, because only that row would make a replay delete it again.
        for record_key, partition in turn.forgotten:
            if partition is None and (root := keys.root_of(record_key)):
                partition = layout.current_partition(root[0])
            outgoing.add(topics.current, partition or 0, record_key.encode(), None)
        return outgoing

    def _consequences(self, turn: Turn) -> Outgoing:
        layout, topics, outgoing = self.layout, self.layout.topics, Outgoing()
        channels = {
            Channel.CHANGES: (topics.changes, layout.changes, _CLOUD_EVENT),
            Channel.ACTIONS: (topics.actions, layout.actions, _CLOUD_EVENT),
            Channel.REVISIONS: (topics.revisions, layout.revisions, []),
        }
        for status in turn.outboxes:
            for message in status.outbox:
                (topic, count, headers), key = channels[message.channel], message.key.encode()
                outgoing.add(topic, partition_for(key, count), key, message.value, headers)
        for status in turn.records:
            if record := status.record:
                key = keys.record_key(record.resource).encode()
                outgoing.add(topics.current, layout.current_partition(status.address), key, encode_json(record))
        for number, row in turn.object_rows:
            outgoing.add(topics.changelog, number, row.key.encode(), formats.encode_row(row))
        for number, row_key, offset in turn.tombstones:
            outgoing.add(topics.changelog, number, row_key.encode(), None, tombstone_headers(offset))
        return outgoing
