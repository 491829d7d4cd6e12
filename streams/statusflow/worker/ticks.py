"""Timers. They never touch a row: a tick travels through the facts topic and is stepped like any fact.

A tick for the time T is sent only once the group has routed all input that existed at T. So it lands behind those
facts, and a backlog cannot make a timer fire early.
"""

import asyncio
import time
from collections.abc import Sequence

from aiokafka import TopicPartition

from statusflow.engine import formats
from statusflow.engine.facts import Tick
from statusflow.engine.stepping import Stepper
from statusflow.kafka.sending import Parcel
from statusflow.worker.batches import Gate
from statusflow.worker.delivery import Delivery
from statusflow.worker.offsets import Offsets
from statusflow.worker.tables import Rows


class Ticker:
    def __init__(
        self,
        inputs: Sequence[TopicPartition],
        gate: Gate,
        rows: Rows,
        stepper: Stepper,
        offsets: Offsets,
        delivery: Delivery,
    ) -> None:
        self._inputs, self._gate, self._rows = inputs, gate, rows
        self._stepper, self._offsets, self._delivery = stepper, offsets, delivery

    async def tick(self) -> None:
        now = time.time()
        if all(shard.schedule.next is None or shard.schedule.next > now for shard in self._rows.shards.values()):
            return
        ends = await self._offsets.ends(self._inputs)
        while not await self._routed(ends):
            await asyncio.sleep(0.25)

        parcel, tick = Parcel(), formats.encode_fact(Tick(now))
        for shard in self._rows.shards.values() if self._gate.is_open else ():
            for _, key in list(shard.schedule.take(now)):
                due = self._stepper.due(shard.rows[key]) if key in shard.rows else None
                if due is not None and due <= now:
                    self._delivery.add_fact(parcel, key, tick)
                else:
                    shard.schedule.note(key, due)
        await self._delivery.send(parcel)

    async def _routed(self, ends: dict[TopicPartition, int]) -> bool:
        committed = await self._offsets.committed(ends)
        return all(committed.get(where, 0) >= end for where, end in ends.items())
