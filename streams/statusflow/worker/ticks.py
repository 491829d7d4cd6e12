"""Timers. They never touch a row: a tick travels through the facts topic like any fact.

A tick for the time T is sent only once the group has routed all input that existed at T. So it lands behind those
facts, and a backlog cannot make a timer fire early.
"""

import time
from collections.abc import Sequence

from aiokafka import TopicPartition

from statusflow.engine.partition import Partition
from statusflow.engine.routing import origin_of
from statusflow.kafka.offsets import Offsets
from statusflow.table.commit import Committer
from statusflow.table.turn import Turn
from statusflow.worker.faust_hooks import RowTable
from statusflow.worker.flow import FlowControl


class Ticker:
    def __init__(
        self,
        inputs: Sequence[TopicPartition],
        flow: FlowControl,
        table: RowTable,
        offsets: Offsets,
        committer: Committer,
    ) -> None:
        self._inputs, self._flow, self._table = inputs, flow, table
        self._offsets, self._committer = offsets, committer

    async def tick(self) -> None:
        now = time.time()
        if not self._due(now):
            return
        ends = await self._offsets.passed(self._inputs)
        input_offsets = {origin_of(*where): end for where, end in ends.items()}
        ticks = {number: rows.make_tick(now, input_offsets) for number, rows in self._due(now).items()}
        await self._committer.commit(Turn(ticks=ticks))

    def _due(self, now: float) -> dict[int, Partition]:
        owned = self._table.owned if self._flow.is_open else {}
        return {number: found.rows for number, found in owned.items() if found.rows.next_due(now) is not None}
