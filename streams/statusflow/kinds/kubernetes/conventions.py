"""Derives the health of an object of any kind from conventions that operators share. No rule may name a group or kind.

Each convention yields signs, and the worst sign decides. The main signs describe the whole object. The other signs may
describe only a part of it, or its past, so they count only if the main signs are inconclusive.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

from statusflow.ingest.fields.lenient import Fields, Int, Reader
from statusflow.ingest.fields.projection import cut_for, merged
from statusflow.kinds.kubernetes.signs import Condition, Sign, of_an_aspect, of_the_whole
from statusflow.kinds.kubernetes.vocabulary import health_of, says_at_work, split_words
from statusflow.model.health import Health

_PRECEDENCE = (Health.FAILED, Health.DEGRADED, Health.SUSPENDED, Health.PROGRESSING, Health.HEALTHY, Health.SUCCEEDED)
_ENDED = (Health.FAILED, Health.SUCCEEDED)
_BROKEN = (Health.FAILED, Health.DEGRADED)
# A part that has ended does not end the whole object.
_FOR_THE_WHOLE = {Health.FAILED: Health.DEGRADED, Health.SUCCEEDED: Health.HEALTHY}

_STATE_FIELDS = ("phase", "state", "health", "status")
_NOT_NOW = ("last", "previous", "desired", "target", "next")
_MESSAGE_FIELDS = ("message", "errorMessage", "error", "reason")
_ERROR_FIELDS = ("error", "errorMessage", "failureMessage")

Json = Mapping[str, Any]


class Spec(Fields):
    suspend: bool = False
    paused: bool = False
    replicas: Int | None = None


class _Conditioned(Fields):
    conditions: list[Condition] = []


class _Counts(Fields):
    replicas: Int | None = None
    ready_replicas: Int | None = None
    available_replicas: Int | None = None


_conditioned = Reader(_Conditioned).convert
_counts = Reader(_Counts).convert


def judge(spec: Spec, status: Json) -> Sign | None:
    """Returns the sign that decides the health, or None if there is no sign."""
    sign = _worst_sign(spec, status)
    # Some operators report an error while a part is still starting. Only the reason of the Error condition reveals
    # that.
    if sign and sign.health is Health.DEGRADED:
        for error in _conditions(status):
            if (error.type, error.status) == ("Error", "True") and error.reason.endswith("NotReady"):
                return Sign(Health.PROGRESSING, error.reason, error.message)
    return sign


def _worst_sign(spec: Spec, status: Json) -> Sign | None:
    main = _main_signs(spec, status)
    sign = _worst(main)

    if sign and sign.health in _ENDED:
        return sign
    if suspension := _suspension(spec):
        return suspension
    if sign and sign.health is not Health.PROGRESSING:
        return sign
    if any(says_at_work(found.reason) for found in main):
        return sign  # the operator may be fixing the failure that another sign shows
    return _worst([*main, *_other_signs(status)])


def judge_outdated(spec: Spec, status: Json, generation: int | None) -> Sign | None:
    """Judges a status of an older generation.

    A controller may leave the generation behind while the object is suspended, or when it fails on the new generation.
    """
    current = [found for found in _conditions(status) if found.observed_generation == generation]
    failures = [sign for sign in map(of_the_whole, current) if sign and sign.health in _BROKEN]
    return _suspension(spec) or _worst(failures)


def cut(status: Json) -> dict[str, Any]:
    """Returns only the fields of a status that `judge` looks at."""
    kept = _cut_part(status, [*_other_state_fields(status), *_ERROR_FIELDS])
    kept |= cut_for(_Counts)(status)
    if isinstance(ready := status.get("ready"), bool):
        kept["ready"] = ready
    for name, value in status.items():
        if not _is_about_now(name):
            continue
        if isinstance(value, dict) and (part := _cut_part(value)):
            kept[name] = part
        elif isinstance(value, list) and any(map(_has_conditions, value)):
            kept[name] = merged([_cut_part(one) if _has_conditions(one) else None for one in value], kept.get(name))
    return kept


def _cut_part(part: Json, more: Iterable[str] = ()) -> dict[str, Any]:
    texts = {name: text for name in (*_STATE_FIELDS, *_MESSAGE_FIELDS, *more) if (text := _text(part, name))}
    conditions = {"conditions": [], **cut_for(_Conditioned)(part)} if "conditions" in part else {}
    return {**texts, **conditions}


def _worst(signs: Iterable[Sign]) -> Sign | None:
    return min(signs, key=lambda sign: _PRECEDENCE.index(sign.health), default=None)


def _suspension(spec: Spec) -> Sign | None:
    return Sign(Health.SUSPENDED, "Suspended" if spec.suspend else "Paused") if spec.suspend or spec.paused else None


def _main_signs(spec: Spec, status: Json) -> list[Sign]:
    signs = [*filter(None, map(of_the_whole, _conditions(status))), *_states(status, _STATE_FIELDS)]
    for name, part in _parts(status):
        if name in _STATE_FIELDS:
            signs += _states(part, _STATE_FIELDS)
    signs += _missing_replicas(spec, _counts(status))
    if any(sign.health is Health.SUCCEEDED for sign in signs):
        # A finished object is not ready and has no replicas, which must not count as Progressing.
        return [sign for sign in signs if sign.health is not Health.PROGRESSING]
    return signs


def _other_signs(status: Json) -> Iterator[Sign]:
    signs = [*filter(None, map(of_an_aspect, _conditions(status))), *_other_fields(status)]
    for name, part in _parts(status):
        # A feature that is switched off does not suspend the whole.
        signs += (sign for sign in _signs_of_part(name, part) if sign.health is not Health.SUSPENDED)
    return (replace(sign, health=_FOR_THE_WHOLE.get(sign.health, sign.health)) for sign in signs)


def _other_fields(status: Json) -> Iterator[Sign]:
    """Yields the signs from fields such as `clusterState`, `errorMessage` and `ready: true`."""
    yield from _states(status, _other_state_fields(status))
    yield from _errors(status, _ERROR_FIELDS)
    if isinstance(ready := status.get("ready"), bool):
        yield Sign(Health.HEALTHY, "Ready") if ready else Sign(Health.PROGRESSING, "NotReady", _message(status))
    counts = _counts(status)
    if counts.ready_replicas or counts.available_replicas:
        yield Sign(Health.HEALTHY, "Available")


def _other_state_fields(status: Json) -> list[str]:
    return [name for name in status if _is_about_now(name) and split_words(name)[-1] in _STATE_FIELDS]


def _signs_of_part(name: str, part: Json) -> Iterator[Sign]:
    yield from _states(part, _STATE_FIELDS)
    yield from filter(None, (of_the_whole(found) or of_an_aspect(found) for found in _conditions(part)))
    if name in _ERROR_FIELDS:
        yield from _errors(part, ["message"])


def _conditions(part: Json) -> list[Condition]:
    return [condition for condition in _conditioned(part).conditions if _is_about_now(condition.type)]


def _states(part: Json, names: Iterable[str]) -> Iterator[Sign]:
    for name in names:
        if (phrase := _text(part, name)) and (health := health_of(phrase)):
            yield Sign(health, phrase, _message(part))


def _errors(part: Json, names: Iterable[str]) -> Iterator[Sign]:
    return (Sign(Health.DEGRADED, "Error", text) for name in names if (text := _text(part, name)))


def _missing_replicas(spec: Spec, status: _Counts) -> Iterator[Sign]:
    """Yields a sign if too few replicas are ready.

    A missing counter gives no sign, because the kind may not have it.
    """
    wanted = status.replicas if spec.replicas is None else spec.replicas
    ready = status.available_replicas if status.ready_replicas is None else status.ready_replicas
    if wanted is not None and ready is not None and ready < wanted:
        yield Sign(Health.PROGRESSING, "ReplicasUnavailable", f"{ready} of {wanted} replicas are ready")


def _parts(status: Json) -> Iterator[tuple[str, Json]]:
    """Yields the objects one level down.

    Most lists are histories, so a list's entries count only if they have conditions.
    """
    for name, value in status.items():
        if isinstance(value, dict) and _is_about_now(name):
            yield name, value
        elif isinstance(value, list) and _is_about_now(name):
            yield from ((name, entry) for entry in value if _has_conditions(entry))


def _has_conditions(entry: object) -> bool:
    return isinstance(entry, dict) and "conditions" in entry


def _is_about_now(name: str) -> bool:
    words = split_words(name)
    return bool(words) and words[0] not in _NOT_NOW


def _message(part: Json) -> str:
    return next(filter(None, (_text(part, name) for name in _MESSAGE_FIELDS)), "")


def _text(part: Json, name: str) -> str:
    value = part.get(name)
    return value if isinstance(value, str) else ""
