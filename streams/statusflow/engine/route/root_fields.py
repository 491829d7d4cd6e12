"""Reads the fields that all roots have, whatever their resolver: generations, times and the values of the spec."""

from functools import lru_cache

import msgspec

from statusflow.engine.state import formats
from statusflow.engine.state.facts import RootFacts
from statusflow.ingest.events import WatchEvent
from statusflow.ingest.fields.lenient import Fields, Int, Reader, decode_any
from statusflow.kinds import spec_values, template_digests
from statusflow.kinds.activity import Activity
from statusflow.kinds.declaration import Kind
from statusflow.model import wire
from statusflow.model.times import format_time, parse_time

_CACHED_SPEC_BYTES = 8192
_HURRIED_SECONDS = 30


class _Transition(Fields):
    last_transition_time: str | None = None


class Status(Fields):
    observed_generation: Int | None = None
    conditions: list[_Transition] = []


_status = Reader(Status)
_unpack_digests = msgspec.msgpack.Decoder(template_digests.Digests).decode
_unpack = msgspec.msgpack.Decoder(spec_values.Values).decode


def fill(root: RootFacts, event: WatchEvent, kind: Kind, activity: Activity | None) -> None:
    status, spec = _status(event.status), bytes(event.spec)
    times = (parse_time(condition.last_transition_time or "") for condition in status.conditions)
    root.activity = activity or root.activity
    root.is_terminating = bool(event.metadata.deletion_timestamp)
    root.generation, root.observed_generation = event.metadata.generation, status.observed_generation
    root.settled_at = max(filter(None, times), default=None)
    # Most events change only the status.
    read = _cached_read if len(spec) <= _CACHED_SPEC_BYTES else _read
    sent = event.metadata.digests
    root.spec, digests = read(spec, sent is None and has_edits(kind))
    root.digests = digests if sent is None else formats.pack(sent)


def has_edits(kind: Kind) -> bool:
    """Returns whether edits of this kind's Pod template are worth reporting.

    A job's template is fixed once it runs, and before that only a queue edits it. A Pod or a ReplicaSet is replaced
    instead of being edited.
    """
    return not (kind.is_job or kind.plumbing or kind.tells_controller)


def follow(root: RootFacts, earlier: RootFacts, time: float) -> None:
    """Sets `last_change` to what changed in the spec. Some senders leave the spec out, which is not a change."""
    root.last_change = earlier.last_change
    if root.spec is None or (root.spec, root.digests) == (earlier.spec, earlier.digests):
        root.spec, root.digests = earlier.spec, earlier.digests
        return
    changes = spec_values.changes_between(_unpack(earlier.spec), _unpack(root.spec)) if earlier.spec else []
    # Digests also differ when a sender is upgraded or restarted, but the generation then stays.
    if root.digests and earlier.digests and (root.generation is None or root.generation != earlier.generation):
        changes += template_digests.changes_between(_unpack_digests(earlier.digests), _unpack_digests(root.digests))
    if (last := earlier.last_change) and changes and all(one.field == template_digests.RESTART for one in changes):
        # A restart just after an edit only speeds up that edit's rollout, so the edit is kept.
        is_hurried = time - (parse_time(last.time) or 0) <= _HURRIED_SECONDS
        changes = [*(one for one in last.changes if is_hurried and one not in changes), *changes]
    if changes:
        kept = changes[: spec_values.MAX_CHANGES]
        root.last_change = wire.SpecChange(time=format_time(time), generation=root.generation, changes=kept)


def _read(spec: bytes, is_whole: bool) -> tuple[bytes | None, bytes | None]:
    if not (decoded := decode_any(spec)):
        return None, None
    digests = formats.pack(template_digests.digests_in(decoded)) if is_whole else None
    return formats.pack(spec_values.values_in(decoded)), digests


_cached_read = lru_cache(maxsize=256)(_read)
