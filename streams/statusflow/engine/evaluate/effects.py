"""Collects the changes that facts and ticks make to a partition, until they are written."""

from dataclasses import dataclass, field

import msgspec

from statusflow.engine.state.facts import Fact
from statusflow.engine.state.rows import Checkpoint, ObjectRow, ShardRow, StatusRow
from statusflow.model.health import Health
from statusflow.model.wire import Record

MAX_OUTBOX_BYTES = 128 * 1024
"""Once an outbox is larger than this, the rows are written before the next fact, so each fits a Kafka record."""


class Transition(msgspec.Struct, gc=False):
    """A `status.changed` event, as monitoring needs it. A duration is None unless both of its ends were seen."""

    record: Record
    previous: Health | None
    initial: bool
    received: float
    seconds_in_previous: float | None = None
    seconds_to_ready: float | None = None
    seconds_to_recover: float | None = None


@dataclass(slots=True)
class Effects:
    statuses: dict[StatusRow, Record | None] = field(default_factory=dict)
    """The rows that changed, each with the record that it had before. Their outboxes hold the events and actions."""
    objects: dict[ObjectRow, None] = field(default_factory=dict)
    facts: list[Fact] = field(default_factory=list)
    """The facts that tell other shards to drop their copy of an object that has left them."""
    checkpoint: Checkpoint | None = None
    removed: list[ShardRow] = field(default_factory=list)
    """The removed rows. Each has the offset of the tick that removed it."""
    transitions: list[Transition] = field(default_factory=list)
    is_full: bool = False
