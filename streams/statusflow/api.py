"""The public functions. Import them from `statusflow`."""

import asyncio
import logging
import os
import time
from collections.abc import AsyncGenerator, Callable, Iterable, Iterator, Mapping
from contextlib import aclosing
from typing import Any, overload

import msgspec

from statusflow import custom_rules
from statusflow.engine import local
from statusflow.engine.route import dates
from statusflow.errors import UsageError, WaitFailed
from statusflow.ingest.envelopes.decode import decode
from statusflow.ingest.events import Decoded, Rejected
from statusflow.model.health import WELL, Health
from statusflow.model.messages import EVENT_MODELS, Event, Record
from statusflow.settings import load, parse_duration
from statusflow.waiting import gate

log = logging.getLogger("statusflow")

Words = str | Iterable[str]
Paths = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]


class _Typed(msgspec.Struct):
    type: str = ""


def _parse(value: bytes) -> Event | None:
    """Returns None for an event type that a later release has added."""
    model = EVENT_MODELS.get(msgspec.json.decode(value, type=_Typed).type)
    return model.model_validate_json(value) if model else None


def _warn(position: int, message: str) -> None:
    log.warning("event %d was rejected: %s", position, message)


def _warn_of_date(position: int, message: str) -> None:
    log.warning("event %d: %s", position, message)


def replay(
    events: Iterable[Mapping[str, Any] | str | bytes],
    *,
    on_reject: Callable[[int, str], None] = _warn,
    config: str | os.PathLike[str] | None = None,
    **settings: Any,
) -> Iterator[Event]:
    """Runs `events` through the engine without a broker, and yields the changes that they cause.

    Each event is a dict or its JSON, in any accepted form. A bad event does not stop the replay. `on_reject` is called
    with its position, counted from 1, and the cause, and by default logs a warning. `settings` are those of the command
    line, such as `cluster`.
    """
    if isinstance(events, str | bytes | Mapping | os.PathLike):
        raise TypeError("replay takes an iterable of events, such as a list of dicts or an open JSON Lines file")
    loaded = load(config, **settings)
    engine = local.for_replay(loaded.policy(), custom_rules.load(loaded.rules), loaded.cluster)

    def changes() -> Iterator[bytes]:
        for position, items in dates.believable(enumerate(map(_decoded, events), 1), time.time(), _warn_of_date):
            published = engine.receive(items)
            for rejected in published.rejected:
                on_reject(position, rejected.message)
            yield from published.changes
        yield from engine.finish().changes

    return (event for value in changes() if (event := _parse(value)))


def _decoded(event: Mapping[str, Any] | str | bytes) -> list[Decoded]:
    try:
        if isinstance(event, str | bytes):
            return decode(event.encode() if isinstance(event, str) else event) if event.strip() else []
        if isinstance(event, Mapping):
            # The Kubernetes client puts a model in `object`, and the wire form in `raw_object`.
            event = {**event, "object": None} if "raw_object" in event else dict(event)
        return decode(msgspec.json.encode(event))
    except (TypeError, ValueError, RecursionError):
        return [Rejected("Malformed", "the event holds a value that JSON cannot")]


async def subscribe(
    bootstrap_servers: str | list[str] | None = None,
    *,
    group: str | None = None,
    from_start: bool = False,
    config: str | os.PathLike[str] | None = None,
    **settings: Any,
) -> AsyncGenerator[Event, None]:
    """Yields the changes as they are published, in order for each root and without repeats.

    With a `group`, subscribers share the partitions and resume where the group left off. An event counts as handled
    once you ask for the next, so the event that you were handling when you stopped is delivered again. `from_start`
    applies only if the group has no position yet. `settings` are those of the command line, such as `prefix`.
    """
    from statusflow._util.tasks import in_own_thread
    from statusflow.kafka.changes import follow

    loaded = load(config, bootstrap_servers=bootstrap_servers, **settings)
    async with aclosing(in_own_thread(follow(loaded, group=group, from_start=from_start))) as values:
        async for value in values:
            if event := _parse(value):
                yield event


@overload
async def wait(target: str, *, files: None = None, selector: None = None, **options: Any) -> Record | None: ...
@overload
async def wait(target: Words = (), *, files: Paths, selector: str | None = None, **options: Any) -> list[Record]: ...
@overload
async def wait(target: Words = (), *, selector: str, **options: Any) -> list[Record]: ...
@overload
async def wait(target: list[str] | tuple[str, ...], **options: Any) -> list[Record]: ...
async def wait(
    target: Words = (),
    *,
    files: Paths | None = None,
    recursive: bool = False,
    selector: str | None = None,
    skip: Words = (),
    namespace: str | None = None,
    all_namespaces: bool = False,
    health: Words = WELL,
    generation: int | None = None,
    timeout: float | str = gate.TIMEOUT,
    soak: float | str = 0,
    appear: float | str = 0,
    grace: float | str = gate.GRACE,
    settle: float | str = gate.SETTLE,
    on_progress: Callable[[str], None] = log.info,
    config: str | os.PathLike[str] | None = None,
    **settings: Any,
) -> Record | list[Record] | None:
    """Waits until `target`, a KIND/NAME, has the wanted health at its present generation, and returns its record.

    With a list of targets, manifests in `files` or a label `selector`, it waits for all of them and returns a list. It
    raises `WaitFailed` as soon as a target is Failed, has been Degraded for `grace` or breaks during the `soak`, and
    when `timeout` runs out. A wait for Deleted returns no record for an object that is already gone. `settings` are
    those of the command line, such as `direct`.
    """
    from statusflow.waiting import request, watching

    try:
        healths = [Health(word.capitalize()) for word in _listed(health)]
        goal = gate.Goal(healths, parse_duration(grace), parse_duration(settle), parse_duration(soak))
        limit, to_appear = parse_duration(timeout), parse_duration(appear)
    except ValueError as error:
        raise UsageError(str(error)) from None
    asked = await asyncio.to_thread(
        request.parse,
        _listed(target),
        files=_listed(() if files is None else files),
        recursive=recursive,
        selector=selector,
        skip=_listed(skip),
        namespace=namespace,
        all_namespaces=all_namespaces,
        cluster=settings.get("cluster"),
        generation=generation,
        appear=to_appear,
    )
    result = await watching.wait(load(config, **settings), asked, goal, timeout=limit, on_progress=on_progress)
    records = [Record.model_validate(record.fields) for record in result.records]
    first = records[0] if records else None
    if not result.passed:
        raise WaitFailed(result.lines[0], first)
    return first if isinstance(target, str) and asked.is_only_named else records


def _listed(given: Paths) -> list[str]:
    return [os.fspath(one) for one in ([given] if isinstance(given, str | os.PathLike) else given)]
