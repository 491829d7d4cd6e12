"""The resolve agent's work: step the rows, write them with their outboxes, and only then send the outboxes.

A row's `offset` says which facts it holds. Meeting one of those again means that the worker before us may have died
between the two writes, so the outbox is sent once more, byte for byte.
"""

import time
from collections import Counter
from dataclasses import dataclass, field

from aiokafka import ConsumerRecord

from statusflow.engine import formats
from statusflow.engine.facts import Fact, Tick
from statusflow.engine.outputs import Outputs
from statusflow.engine.row import Record, Row
from statusflow.engine.stepping import Stepper
from statusflow.kafka.sending import Parcel
from statusflow.monitoring.worker import WorkerMetrics
from statusflow.worker.batches import Batch
from statusflow.worker.delivery import Delivery
from statusflow.worker.tables import Rows, Shard

MAX_OUTBOX_BYTES = 256 * 1024
_FACTS_PER_WRITE = 2000


@dataclass(slots=True)
class _Touched:
    shard: Shard
    row: Row
    before: Record | None
    replayed: bool
    outputs: Outputs = field(default_factory=Outputs)
    changed: bool = False


class Resolving:
    def __init__(self, stepper: Stepper, rows: Rows, delivery: Delivery, metrics: WorkerMetrics) -> None:
        self._stepper = stepper
        self._rows = rows
        self._delivery = delivery
        self._metrics = metrics

    async def handle(self, batches: list[Batch]) -> None:
        touched: dict[bytes, _Touched] = {}
        outcomes: Counter[str] = Counter()
        pending = 0
        for batch in batches:
            shard = self._rows.shards[batch.where.partition]
            for record in batch.records:
                if (entry := touched.get(record.key)) is None:
                    row = shard.rows.get(_key(record)) or Row()
                    entry = touched[record.key] = _Touched(shard, row, row.record, record.offset <= row.offset)

                if record.offset <= entry.row.offset:
                    outcomes["replayed"] += 1
                elif self._stepper.step(entry.row, _fact(record), record.offset, entry.outputs):
                    outcomes["applied"] += 1
                    entry.changed = True
                else:
                    outcomes["dropped"] += 1

                pending += 1
                if pending >= _FACTS_PER_WRITE or entry.outputs.size > MAX_OUTBOX_BYTES:
                    await self._write(touched, outcomes)
                    touched, outcomes, pending = {}, Counter(), 0
        if touched:
            await self._write(touched, outcomes)

    async def _write(self, touched: dict[bytes, _Touched], outcomes: Counter[str]) -> None:
        delivery, rows, outputs = self._delivery, Parcel(), Parcel()
        for encoded, entry in touched.items():
            key, shard, row = encoded.decode(), entry.shard, entry.row
            # Without a replay, the group's commit has passed whatever a recovered outbox holds.
            row.outbox = row.outbox + entry.outputs.messages if entry.replayed else entry.outputs.messages
            if entry.changed:
                shard.rows[key] = row
                shard.tally.replace(entry.before, row.record)
                shard.outdated.pop(key, None)
                delivery.add_row(rows, shard, key, row)
            if entry.changed or key in shard.rows:
                shard.note(key, row)
            for message in row.outbox:
                delivery.add_message(outputs, shard, message)
            for record in row.records() if entry.replayed else entry.outputs.records.values():
                delivery.add_record(outputs, shard, record)

        await delivery.send(rows)
        await delivery.send(outputs)

        for entry in touched.values():
            entry.row.outbox = []
        transitions = (transition for entry in touched.values() for transition in entry.outputs.transitions)
        self._metrics.resolved(outcomes, transitions, time.time())


def _key(record: ConsumerRecord) -> str:
    try:
        return str(record.key.decode())
    except (AttributeError, UnicodeError):
        raise _unreadable(record, "a fact has no key, so statusflow did not write it") from None


def _fact(record: ConsumerRecord) -> Fact | Tick:
    try:
        return formats.decode_fact(record.value or b"")
    except formats.FormatError as error:
        raise _unreadable(record, str(error)) from None


def _unreadable(record: ConsumerRecord, problem: str) -> formats.FormatError:
    return formats.FormatError(f"{record.topic}[{record.partition}] at offset {record.offset}: {problem}")
