"""Stops one wrongly dated object from advancing a recording's clock, which would fire every other root's timers."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from msgspec.structs import replace

from statusflow.engine.local import latest_time, timed
from statusflow.ingest.events import Decoded, Heartbeat, WatchEvent
from statusflow.model.times import format_time

LEAP_SECONDS = 86400
_MOST_HELD = 100

Place = TypeVar("Place")


def believable(
    documents: Iterable[tuple[Place, list[Decoded]]],
    now: float,
    warn: Callable[[Place, str], None],
    *,
    by_objects: bool = True,
) -> Iterator[tuple[Place, list[Decoded]]]:
    """Yields the documents. An event that is over a day ahead of the others gets their time, with a warning.

    The time in an envelope may really jump, for example after a pause in the recording. So the next object decides
    whether the jump is believed. The times inside objects come in any order, and are only known to be wrong if they are
    in the future. Without `by_objects`, an event whose envelope has no time stays without one.
    """
    clock, future = 0.0, now + LEAP_SECONDS
    held: list[tuple[Place, list[Decoded]]] = []

    def set_back(place: Place, items: list[Decoded], beyond: float, to: float) -> None:
        for number, item in enumerate(items):
            if isinstance(item, WatchEvent | Heartbeat) and item.time and item.time > beyond:
                name = f"{item.group_kind[1]} {item.metadata.name}" if isinstance(item, WatchEvent) else "A heartbeat"
                warn(place, f"{name} is dated {format_time(item.time)}, far ahead of the rest; it is given their time")
                items[number] = replace(item, time=to)

    def release(rest: float | None) -> Iterator[tuple[Place, list[Decoded]]]:
        """Yields the held documents. `rest` is the time of the other events."""
        nonlocal clock
        for place, items in held:
            if rest:
                set_back(place, items, max(clock, rest) + LEAP_SECONDS, clock or rest)
            clock = max(clock, latest_time(items))
            yield place, items
        held.clear()

    for place, items in documents:
        is_stamped = bool(latest_time(items))
        items = timed(items) if by_objects else items
        if held and latest_time(items) and (_names(items) != _names(held[0][1]) or len(held) >= _MOST_HELD):
            # One sender with a wrong clock may send many events, so a second time in the future confirms nothing.
            yield from release(
                clock if 0 < clock <= future < min(latest_time(items), latest_time(held[0][1])) else latest_time(items)
            )
        if not is_stamped and 0 < (rest := max(clock, latest_time(items, before=future))) <= future:
            set_back(place, items, future, rest)
        leaps = latest_time(items) > clock + LEAP_SECONDS and is_stamped if clock else latest_time(items) > future
        held.append((place, items))
        if (len(held) == 1 and not leaps) or len(held) > _MOST_HELD:
            yield from release(None)
    yield from release(clock if held and clock <= future < latest_time(held[0][1]) else None)


def _names(items: list[Decoded]) -> set[tuple[str | None, str | None]]:
    return {(event.metadata.name, event.metadata.uid) for event in items if isinstance(event, WatchEvent)}
