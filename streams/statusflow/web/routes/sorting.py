"""The orders in which roots can be listed."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import filterfalse
from typing import Any

from statusflow.model import wire
from statusflow.model.health import Health
from statusflow.model.times import sortable
from statusflow.records.entries import Entry, Order, by_order
from statusflow.records.text import wording
from statusflow.web.contract import ListQuery

_BEFORE_ALL = 100


@lru_cache(maxsize=1024)
def _shown_status(health: Health, status: str) -> str:
    return wording.own_word(wire.State(status=status, health=health, reason="")).casefold()


_KEYS: dict[str, Callable[[Entry], Any]] = {
    "name": lambda entry: entry.name.casefold(),
    "kind": lambda entry: entry.kind.casefold(),
    "status": lambda entry: _shown_status(entry.health, entry.status),
    "since": lambda entry: sortable(entry.health_since),
}


def usual_key(query: ListQuery) -> Callable[[Entry], Order]:
    """Sorts the worst first, but puts roots whose name is exactly what was searched for before all others."""
    if not (sought := query.names_sought):
        return by_order

    def key(entry: Entry) -> Order:
        order = entry.order
        return (order[0] - _BEFORE_ALL, *order[1:]) if entry.name.casefold() in sought else order

    return key


def in_order(worst_first: Sequence[Entry], query: ListQuery) -> Sequence[Entry]:
    """Roots that are equal in the chosen order stay worst first."""
    by, backwards = query.sort.removeprefix("-"), query.sort.startswith("-")
    if by == "status":
        # Most roots show no status. They come last in both directions, or they would fill the first pages.
        shown = sorted(filter(_KEYS[by], worst_first), key=_KEYS[by], reverse=backwards)
        return [*shown, *filterfalse(_KEYS[by], worst_first)]
    if by != "health":
        return sorted(worst_first, key=_KEYS[by], reverse=backwards)
    found = sorted(worst_first, key=usual_key(query)) if query.q else worst_first
    return found[::-1] if backwards else found
