"""Decodes the records of the input topics, dates them, and cuts them down to facts.

Records are decoded and cut in small groups, before they wait in the merge. A small group keeps both the code of each
step and the records' objects in the processor's cache. That is faster than one record at a time or all at once.
"""

from collections.abc import Sequence

import msgspec
from aiokafka import ConsumerRecord

from statusflow._util import wall_clock
from statusflow.engine.route.intake import INTERNAL_ERROR, Cut, Intake
from statusflow.engine.route.router import Receipt
from statusflow.ingest.envelopes.decode import MAX_CLUSTER_LENGTH, decode
from statusflow.ingest.events import Decoded, Heartbeat, Rejected, Skipped, WatchEvent
from statusflow.kinds.registry import Registry
from statusflow.worker.error_budget import ErrorBudget
from statusflow.worker.faust.fetching import MAX_BATCH_BYTES, UNREADABLE

_LOG_APPEND_TIME = 1
_DECODED_AT_ONCE = 25
_FROM_A_CLUSTER = (WatchEvent, Heartbeat)


class Item(msgspec.Struct, gc=False):
    """One event or heartbeat of a record, or something else that it holds."""

    cut: Cut
    cluster: str | None = None
    """None unless it is an event or a heartbeat."""
    time: float = 0
    """When it happened, which is no later than when it was received."""
    heartbeat: Heartbeat | None = None

    @property
    def tells_time(self) -> bool:
        """Returns whether the item moves its cluster's clock.

        The API server's own bookmarks do not. They have no time, so in a recording that is fed later they would be
        dated now.
        """
        beat = self.heartbeat
        return bool(beat.time or beat.watching_since) if beat else self.cluster is not None


class Input(msgspec.Struct, gc=False):
    """One record of an input topic."""

    record: ConsumerRecord
    items: list[Item]
    cluster: str
    """The cluster of its first item that has a time."""
    received: float
    time: float
    """The latest of its items' times. It is 0 if the record is about no cluster."""


class InputReader:
    def __init__(self, intake: Intake, registry: Registry, error_budget: ErrorBudget) -> None:
        self._intake, self._registry, self._error_budget = intake, registry, error_budget

    def read(self, records: Sequence[ConsumerRecord], origin: int, default_cluster: str, now: float) -> list[Input]:
        found = []
        for start in range(0, len(records), _DECODED_AT_ONCE):
            some = records[start : start + _DECODED_AT_ONCE]
            for record, (header, decoded) in zip(some, list(map(_decoded, some)), strict=True):
                received = record.timestamp / 1000
                if record.timestamp_type != _LOG_APPEND_TIME and not 0 < received <= now:
                    received = now  # the producer's clock, which may be anything
                receipt = Receipt(header or default_cluster, received, origin, record.offset)
                found.append(self._input(record, decoded, receipt))
        return found

    def _input(self, record: ConsumerRecord, decoded: list[Decoded], receipt: Receipt) -> Input:
        found = Input(record, [], receipt.cluster, receipt.received, 0)
        for one in self._registry.children_first(decoded):
            found.items.append(item := self._item(one, receipt))
            if item.time > found.time and item.tells_time:
                found.cluster = found.cluster if found.time else item.cluster or found.cluster
                found.time = item.time
        return found

    def _item(self, decoded: Decoded, receipt: Receipt) -> Item:
        cut, received = self._intake.cut(decoded, receipt), receipt.received
        if not isinstance(decoded, _FROM_A_CLUSTER):
            return Item(cut)
        time = decoded.time if decoded.time and decoded.time < received else received
        if isinstance(decoded, Heartbeat):
            return Item(cut, decoded.cluster or receipt.cluster, time, decoded)
        if isinstance(cut, Rejected) and cut.reason == INTERNAL_ERROR:
            self._error_budget.note(decoded, cut, wall_clock.now())
        return Item(cut, decoded.cluster or receipt.cluster, time)


def _decoded(record: ConsumerRecord) -> tuple[str | None, list[Decoded]]:
    """Returns the cluster that a header names, and the record's decoded items."""
    if record.value is None:
        return None, [Skipped("tombstone")]
    if not record.headers:
        return None, decode(record.value)
    headers = {name.lower(): (value or b"").decode(errors="replace") for name, value in record.headers}
    if UNREADABLE in headers:
        size = f"{MAX_BATCH_BYTES >> 20} MiB"
        return None, [Rejected("TooLarge", f"the batch that ends here is damaged, or unpacks to more than {size}")]
    if len(headers.get("cluster", "")) > MAX_CLUSTER_LENGTH:
        return None, [Rejected("InvalidField", f"the header `cluster` is longer than {MAX_CLUSTER_LENGTH} characters")]
    return headers.get("cluster"), decode(record.value, headers)
