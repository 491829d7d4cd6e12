"""Stands between a plugin and the engine, which trusts a resolver to give only what a row can store.

A value that cannot be stored or encoded would crash each worker that takes the row over. So all that a plugin returns
is encoded and read back here, and what fails that makes only its own root Unknown.
"""

import re
from collections.abc import Callable
from typing import Any

import msgspec

from statusflow.diagnosis.rule import MAX_CAUSES
from statusflow.engine.evaluate.evaluator import MAX_WORD_BYTES
from statusflow.engine.route.router import resolver_error
from statusflow.engine.state import formats
from statusflow.ingest.events import WatchEvent
from statusflow.kinds.resolver import Cause, Context, Resolver, Verdict
from statusflow.model.health import Health
from statusflow.model.texts import clip

MAX_STORED_BYTES = 64 * 1024
MAX_DETAILS_BYTES = 16 * 1024
MAX_DETAILS_DEPTH = 16
MAX_SLEEP_SECONDS = 366 * 86400
MIN_SLEEP_SECONDS = 1

_UNENCODABLE = (TypeError, ValueError, OverflowError, RecursionError, msgspec.MsgspecError)


class _Refused(Exception):
    """Says what the plugin did wrong, and never quotes a value."""


class _Facts(msgspec.Struct, array_like=True, gc=False):
    """Stored: see `engine.formats` before changing it."""

    packed: bytes
    failure: Verdict | None = None


def guarded(resolver: Resolver[Any, Any]) -> Resolver[_Facts, bytes]:
    """Raises TypeError if msgspec cannot store the types of its facts or its memory."""
    guard = _Guard(resolver)
    return Resolver(f"plugin:{resolver.name}", _Facts, guard.read, guard.resolve, bytes)


class _Guard:
    def __init__(self, resolver: Resolver[Any, Any]) -> None:
        self._resolver = resolver
        self._facts = msgspec.msgpack.Decoder(resolver.facts).decode
        self._memory = msgspec.msgpack.Decoder(resolver.memory or type(None)).decode

    def read(self, event: WatchEvent) -> _Facts:
        try:
            return _Facts(_packed("facts", self._resolver.read(event), self._facts, formats.pack_clipped))
        except (Exception, SystemExit) as error:
            return _Facts(b"", _failure(error))

    def resolve(self, facts: _Facts, context: Context[bytes]) -> Verdict:
        if facts.failure:
            return facts.failure
        try:
            # The plugin gets its own context, so it cannot request actions or report milestones.
            own = Context(
                context.children, context.touched, context.now, context.ticked, self._recalled(context.memory)
            )
            verdict = _checked(self._resolver.resolve(self._stored_facts(facts), own))
            memory = None if own.memory is None else _packed("memory", own.memory, self._memory, formats.pack)
            context.memory, context.wake_at = memory, _wake_time(own.wake_at, context)
        except (Exception, SystemExit) as error:
            return _failure(error)
        return verdict

    def _stored_facts(self, facts: _Facts) -> Any:
        try:
            return self._facts(facts.packed)
        except msgspec.DecodeError:
            raise _Refused("The facts were stored by another version of the plugin: relist to renew them") from None

    def _recalled(self, memory: bytes | None) -> Any:
        try:
            return None if memory is None else self._memory(memory)
        except msgspec.DecodeError:
            return None  # another version of the plugin stored it, and no event would ever replace it


def _failure(error: BaseException) -> Verdict:
    if isinstance(error, _Refused):
        return Verdict("Unknown", Health.UNKNOWN, "ResolverError", str(error))
    return resolver_error(error)


def _packed(what: str, value: object, decode: Callable[[bytes], Any], pack: Callable[[Any], bytes]) -> bytes:
    try:
        decode(packed := pack(value))
    except _UNENCODABLE:
        raise _Refused(f"The plugin's {what} cannot be stored as the type that its Resolver declares") from None
    if len(packed) > MAX_STORED_BYTES:
        raise _Refused(f"The plugin's {what} would take more than {MAX_STORED_BYTES >> 10} KiB")
    return packed


def _checked(given: object) -> Verdict:
    """Checks the verdict, and gives it as it reads back from JSON, so that storing the row does not change it."""
    if not isinstance(given, Verdict):
        raise _Refused("The plugin returned no Verdict")
    try:
        verdict = msgspec.json.decode(msgspec.json.encode(given), type=Verdict)
        size = len(formats.pack(verdict.details))
    except _UNENCODABLE as error:
        position = re.search(r"at `\$\[(\d)\][^`]*`$", str(error))
        field = f"`{Verdict.__struct_fields__[int(position[1])]}`" if position else "a value"
        raise _Refused(f"In the plugin's verdict, {field} has the wrong type or cannot be encoded") from None
    if not verdict.status or verdict.health is Health.DELETED:
        raise _Refused("The plugin's verdict needs a status, and a health other than Deleted")
    if size > MAX_DETAILS_BYTES or _is_deeper(verdict.details, MAX_DETAILS_DEPTH):
        raise _Refused(f"The plugin's details exceed {MAX_DETAILS_BYTES >> 10} KiB or {MAX_DETAILS_DEPTH} levels")
    return msgspec.structs.replace(verdict, causes=tuple(map(_clipped, verdict.causes[:MAX_CAUSES])))


def _is_deeper(value: object, levels: int) -> bool:
    if not isinstance(value, dict | list):
        return False
    return not levels or any(_is_deeper(v, levels - 1) for v in (value.values() if isinstance(value, dict) else value))


def _clipped(cause: Cause) -> Cause:
    kind, name, reason = (clip(word, MAX_WORD_BYTES) for word in (cause.kind, cause.name, cause.reason))
    container = cause.container and clip(cause.container, MAX_WORD_BYTES)
    return Cause(kind, name, reason, clip(cause.message), container)


def _wake_time(wanted: object, context: Context[bytes]) -> float | None:
    if wanted is None:
        return None
    if not (isinstance(wanted, int | float) and 0 <= wanted <= context.now + MAX_SLEEP_SECONDS):
        raise _Refused("The plugin's `wake_at` must be a time in seconds, at most a year ahead")
    # Ticks that each ask for the next an instant later would keep a replay from ever ending.
    if context.ticked and wanted > context.now:
        return max(float(wanted), context.now + MIN_SLEEP_SECONDS)
    return float(wanted)
