"""A turn holds everything that one piece of work has to write."""

from dataclasses import dataclass, field

from aiokafka import TopicPartition

from statusflow.engine.evaluate.effects import Effects
from statusflow.engine.route.router import Routed
from statusflow.engine.state import formats, keys
from statusflow.engine.state.facts import Tick
from statusflow.engine.state.rows import Checkpoint, ObjectRow, Row, StatusRow
from statusflow.model import wire


@dataclass(slots=True)
class Turn:
    """The writes of one turn. A number beside a row is its partition. `Committer.commit` decides the order."""

    facts: list[Routed] = field(default_factory=list)
    ticks: dict[int, Tick] = field(default_factory=dict)
    dead_letters: list[wire.DeadLetter] = field(default_factory=list)
    counts: list[wire.Metrics] = field(default_factory=list)
    freshness: list[wire.Freshness] = field(default_factory=list)
    status_rows: list[tuple[int, StatusRow | Checkpoint]] = field(default_factory=list)
    forgotten: list[tuple[str, int | None]] = field(default_factory=list)
    """The keys of `current` that get a tombstone. A partition is given for a key that lies outside its usual one."""

    outboxes: list[StatusRow] = field(default_factory=list)
    """The rows whose outboxes are to be sent."""
    records: list[StatusRow] = field(default_factory=list)
    """The rows whose records go to `current`."""
    object_rows: list[tuple[int, ObjectRow]] = field(default_factory=list)
    tombstones: list[tuple[int, str, int]] = field(default_factory=list)
    """The partition, key and offset of each removed row."""

    positions: dict[TopicPartition, int] = field(default_factory=dict)
    notes: dict[TopicPartition, str] = field(default_factory=dict)
    """The metadata to commit with these positions, which the next owner resumes from."""

    def add_row(self, number: int, row: Row) -> None:
        if isinstance(row, ObjectRow):
            self.object_rows.append((number, row))
        else:
            self.status_rows.append((number, row))

    def add_effects(self, number: int, effects: Effects) -> None:
        for status, before in effects.statuses.items():
            self.status_rows.append((number, status))
            self.outboxes.append(status)
            if status.record is not before:
                self.records.append(status)
        if effects.checkpoint:
            self.status_rows.append((number, effects.checkpoint))
        self.facts += [(keys.shard_of(fact.address), formats.encode_fact(fact)) for fact in effects.facts]
        self.object_rows += [(number, row) for row in effects.objects]
        for row in effects.removed:
            self.tombstones.append((number, row.key, row.offset))
            if isinstance(row, StatusRow) and row.record:
                self.forgotten.append((keys.record_key(row.record.resource), None))

    def outputs_alone(self) -> "Turn":
        """Returns the turn without its rows. A conversion writes those later, and to another topic."""
        outboxes, records = (list(dict.fromkeys(rows)) for rows in (self.outboxes, self.records))
        return Turn(facts=self.facts, forgotten=self.forgotten, outboxes=outboxes, records=records)
