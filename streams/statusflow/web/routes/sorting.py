"""The orders in which roots can be listed."""

from collections.abc import Callable, Sequence
from typing import Any

from statusflow.model.times import sortable
from statusflow.records.entries import Entry, Order, by_order
from statusflow.web.contract import ListQuery

_BEFORE_ALL = 100
_KEYS: dict[str, Callable[[Entry], Any]] = {
    "name": lambda entry: entry.name.casefold(),
    "kind": lambda entry: entry.kind.casefold(),
    "status": lambda entry: entry.status.casefold(),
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
    if by != "health":
        return sorted(worst_first, key=_KEYS[by], reverse=backwards)
    found = sorted(worst_first, key=usual_key(query)) if query.q else worst_first
    return found[::-1] if backwards else found
