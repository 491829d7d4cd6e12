"""The health of an object of any kind, from the habits that operators share. No rule may name a group or a kind.

Each habit gives signs, and the worst sign decides. The main signs speak of the whole object. The others may speak of
a part, or of the past, so they cannot overrule an object that calls itself well.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from statusflow.envelopes.lenient import Fields, Int, Reader
from statusflow.model.health import Health
from statusflow.resolvers.conditions import Condition
from statusflow.resolvers.core.vocabulary import health_of, says_broken, words

_PRECEDENCE = (Health.FAILED, Health.DEGRADED, Health.SUSPENDED, Health.PROGRESSING, Health.HEALTHY, Health.SUCCEEDED)

_STATE_FIELDS = ("phase", "state", "health", "status")
_NOT_THE_PRESENT = ("last", "previous", "desired", "target", "next")
_MESSAGE_FIELDS = ("message", "errorMessage", "reason")
_ERROR_FIELDS = ("error", "errorMessage", "failureMessage")

_READINESS = ("ready", "available", "healthy", "synced", "reconciled")
_BAD_WHEN_TRUE = {
    "Failed": Health.FAILED,
    "Degraded": Health.DEGRADED,
    "Error": Health.DEGRADED,
    "Stalled": Health.DEGRADED,
    "Paused": Health.SUSPENDED,
    "Suspended": Health.SUSPENDED,
    "Reconciling": Health.PROGRESSING,
}
_COMPLETION = ("Succeeded", "Complete", "Completed")

Json = Mapping[str, Any]


@dataclass(frozen=True, slots=True)
class Sign:
    health: Health
    reason: str
    message: str = ""


class Spec(Fields):
    suspend: bool = False
    paused: bool = False
    replicas: Int | None = None


class _Part(Fields):
    """The status, or an object one level down."""

    conditions: list[Condition] = []
    replicas: Int | None = None
    ready_replicas: Int | None = None
    available_replicas: Int | None = None


_part = Reader(_Part).convert


def suspension(spec: Spec) -> Sign | None:
    return Sign(Health.SUSPENDED, "Suspended" if spec.suspend else "Paused") if spec.suspend or spec.paused else None


def deciding_sign(spec: Spec, status: Json) -> Sign | None:
    """None if nothing tells."""
    known = _part(status)
    main = [*_main_conditions(known.conditions), *_main_states(status)]
    if not main or _worst(main).health not in (Health.SUCCEEDED, Health.SUSPENDED):
        main += _missing_replicas(spec, known)
    if main and _worst(main).health is not Health.PROGRESSING:
        return _worst(main)

    others = [*_other_conditions(known.conditions), *_other_fields(status), *_ready_replicas(known)]
    for name, part in _parts(status):
        others += [*_states(part, _STATE_FIELDS), *_main_conditions(conditions := _part(part).conditions)]
        others += [*_other_conditions(conditions), *(_errors(part, ["message"]) if name in _ERROR_FIELDS else ())]
    signs = main + [_of_a_part(sign) for sign in others]
    return _worst(signs) if signs else None


def _worst(signs: Iterable[Sign]) -> Sign:
    return min(signs, key=lambda sign: _PRECEDENCE.index(sign.health))


def _of_a_part(sign: Sign) -> Sign:
    """That a part has ended does not end the whole."""
    health = {Health.FAILED: Health.DEGRADED, Health.SUCCEEDED: Health.HEALTHY}.get(sign.health, sign.health)
    return Sign(health, sign.reason, sign.message)


def _main_conditions(conditions: list[Condition]) -> Iterator[Sign]:
    for condition in conditions:
        type, holds = condition.type, condition.status == "True"
        if type in _BAD_WHEN_TRUE and holds:
            yield _sign_of(condition, _BAD_WHEN_TRUE[type])
        elif type.lower() in _READINESS:
            yield _readiness(condition)
        elif type in _COMPLETION and holds:
            yield _sign_of(condition, Health.SUCCEEDED)
        elif type in _COMPLETION and condition.status == "False" and _blames(condition):
            yield _sign_of(condition, Health.FAILED)


def _other_conditions(conditions: list[Condition]) -> Iterator[Sign]:
    """A type's own words give its polarity: `InstallFailed` counts when True, and `DatabaseReady` when False."""
    for condition in conditions:
        meaning = health_of(condition.type)
        if meaning in (Health.FAILED, Health.DEGRADED):
            if condition.status == "True":
                yield _sign_of(condition, Health.DEGRADED)
        elif _blames(condition) and (condition.status == "False" or meaning is Health.PROGRESSING):
            yield _sign_of(condition, Health.DEGRADED)
        elif meaning is Health.HEALTHY and (condition.status == "True" or words(condition.type)[-1] in _READINESS):
            yield _readiness(condition)
        elif condition.type == "NotReady" and condition.status == "True":
            yield _sign_of(condition, Health.PROGRESSING)
        elif condition.type in _COMPLETION and condition.status == "Unknown":
            yield Sign(Health.PROGRESSING, "Running", condition.message)


def _readiness(condition: Condition) -> Sign:
    """Whether a false one will ever turn true cannot be known, unless the operator says that it failed."""
    if condition.status == "True":
        return Sign(Health.HEALTHY, condition.type)
    if condition.status == "Degraded" or (condition.status == "False" and _blames(condition)):
        return _sign_of(condition, Health.DEGRADED)
    return Sign(Health.PROGRESSING, condition.reason or f"Not{condition.type}", condition.message)


def _blames(condition: Condition) -> bool:
    return says_broken(condition.reason or condition.message)


def _sign_of(condition: Condition, health: Health) -> Sign:
    return Sign(health, condition.reason or condition.type, condition.message)


def _main_states(status: Json) -> Iterator[Sign]:
    """Such as `phase`, `state.phase` and `health.status`."""
    yield from _states(status, _STATE_FIELDS)
    for name, part in _parts(status):
        if name in _STATE_FIELDS:
            yield from _states(part, _STATE_FIELDS)


def _other_fields(status: Json) -> Iterator[Sign]:
    """Such as `clusterState`, `ready: true` and `errorMessage`."""
    yield from _states(status, [name for name in status if _is_present(name) and words(name)[-1] in _STATE_FIELDS])
    yield from _errors(status, _ERROR_FIELDS)
    if isinstance(ready := status.get("ready"), bool):
        yield Sign(Health.HEALTHY, "Ready") if ready else Sign(Health.PROGRESSING, "NotReady", _message(status))


def _states(part: Json, names: Iterable[str]) -> Iterator[Sign]:
    for name in names:
        if (phrase := _text(part, name)) and (health := health_of(phrase)):
            yield Sign(health, phrase, _message(part))


def _errors(part: Json, names: Iterable[str]) -> Iterator[Sign]:
    return (Sign(Health.DEGRADED, "Error", text) for name in names if (text := _text(part, name)))


def _missing_replicas(spec: Spec, status: _Part) -> Iterator[Sign]:
    """Without either counter nothing tells: the kind may not have them."""
    wanted = status.replicas if spec.replicas is None else spec.replicas
    ready = status.available_replicas if status.ready_replicas is None else status.ready_replicas
    if wanted is not None and ready is not None and ready < wanted:
        yield Sign(Health.PROGRESSING, "ReplicasUnavailable", f"{ready} of {wanted} replicas are ready")


def _ready_replicas(status: _Part) -> Iterator[Sign]:
    if status.ready_replicas or status.available_replicas:
        yield Sign(Health.HEALTHY, "Available")


def _parts(status: Json) -> Iterator[tuple[str, Json]]:
    """The objects one level down. Most lists are histories, so of those only entries with conditions count."""
    for name, value in status.items():
        if isinstance(value, dict) and _is_present(name):
            yield name, value
        elif isinstance(value, list) and _is_present(name):
            yield from ((name, entry) for entry in value if isinstance(entry, dict) and "conditions" in entry)


def _is_present(name: str) -> bool:
    found = words(name)
    return bool(found) and found[0] not in _NOT_THE_PRESENT


def _message(part: Json) -> str:
    return next(filter(None, (_text(part, name) for name in _MESSAGE_FIELDS)), "")


def _text(part: Json, name: str) -> str:
    value = part.get(name)
    return value if isinstance(value, str) else ""
