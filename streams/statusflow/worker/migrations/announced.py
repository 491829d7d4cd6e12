"""What subscribers have already been told by an earlier attempt at the same conversion.

A conversion announces changes before it writes any row. If an earlier release made that attempt, it judged the same
facts by other rules, and may have announced more changes than today's rules give, or other ones. A root must go on from
what was announced. Otherwise its next change would reuse an id, and subscribers would drop it as a repeat.
"""

from collections.abc import Iterable
from contextlib import suppress

import msgspec

from statusflow.engine.evaluate.recent_history import after_change
from statusflow.engine.state.rows import StatusRow
from statusflow.model.health import Health
from statusflow.model.wire import Record


class _Change(msgspec.Struct):
    data: dict[str, object]


class Announced:
    def __init__(self) -> None:
        self._last: dict[tuple[object, ...], Record] = {}

    def read(self, changes: Iterable[bytes]) -> None:
        """Keeps the first copy of each root's last event, since that is the one which a subscriber keeps."""
        for change in changes:
            with suppress(ValueError, RecursionError):  # someone else's message, which subscribers skip too
                told = msgspec.convert(msgspec.json.decode(change, type=_Change).data | {"history": []}, Record)
                last = self._last.get(_identity(told))
                if not last or told.sequence > last.sequence:
                    self._last[_identity(told)] = told

    def catch_up(self, status: StatusRow) -> bool:
        """Gives the row the announced record if its own is older or contradicts it. Returns True if it did."""
        record = status.record
        told = self._last.get(_identity(record)) if record else None
        if not (record and told) or told.sequence < record.sequence:
            return False
        is_same_state = (told.status, told.health) == (record.status, record.health)
        if is_same_state and told.sequence == record.sequence:
            return False
        status.record = msgspec.structs.replace(
            told,
            history=record.history if is_same_state else after_change(record.history, told.since, told),
            version=max(told.version, record.version) + 1,
        )
        if told.health is not Health.DELETED:
            # The first tick announces where today's verdict differs, even if that is a deletion.
            status.wake_at, status.deleted_at = status.time, None
        return True


def _identity(record: Record) -> tuple[object, ...]:
    """With the sequence number, this makes an event's id."""
    return record.resource.cluster, record.resource.uid, record.first_seen
