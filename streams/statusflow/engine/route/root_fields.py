"""What is read of every root alike, whoever judges it: generations, times and the values of its spec."""

from functools import lru_cache

import msgspec

from statusflow.engine.state import formats
from statusflow.engine.state.facts import RootFacts
from statusflow.ingest.events import WatchEvent
from statusflow.ingest.fields.lenient import Fields, Int, Reader, decode_any
from statusflow.kinds import spec_values
from statusflow.kinds.activity import Activity
from statusflow.model import wire
from statusflow.model.times import format_time, parse_time

_CACHED_SPEC_BYTES = 8192


class _Transition(Fields):
    last_transition_time: str | None = None


class Status(Fields):
    observed_generation: Int | None = None
    conditions: list[_Transition] = []


_status = Reader(Status)
_unpack = msgspec.msgpack.Decoder(spec_values.Values).decode


def fill(root: RootFacts, event: WatchEvent, activity: Activity | None) -> None:
    status, spec = _status(event.status), bytes(event.spec)
    times = (parse_time(condition.last_transition_time or "") for condition in status.conditions)
    root.activity = activity or root.activity
    root.is_terminating = bool(event.metadata.deletion_timestamp)
    root.generation, root.observed_generation = event.metadata.generation, status.observed_generation
    root.settled_at = max(filter(None, times), default=None)
    # Most events change only the status.
    root.spec = _cached_values(spec) if len(spec) <= _CACHED_SPEC_BYTES else _values(spec)


def follow(root: RootFacts, earlier: RootFacts, time: float) -> None:
    """Notes what the spec changed. A version that tells no spec, as from some senders, changes nothing."""
    root.last_change = earlier.last_change
    if root.spec is None or root.spec == earlier.spec:
        root.spec = earlier.spec
    elif earlier.spec and (changes := spec_values.changes_between(_unpack(earlier.spec), _unpack(root.spec))):
        root.last_change = wire.SpecChange(time=format_time(time), generation=root.generation, changes=changes)


def _values(spec: bytes) -> bytes | None:
    decoded = decode_any(spec)
    return formats.pack(spec_values.values_in(decoded)) if decoded else None


_cached_values = lru_cache(maxsize=256)(_values)
