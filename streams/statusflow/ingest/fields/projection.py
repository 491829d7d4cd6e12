"""Cuts decoded JSON down to the fields that a `Fields` struct reads, so that the struct reads the same from it."""

from collections.abc import Callable
from functools import cache
from typing import Any

from msgspec import inspect

Cut = Callable[[Any], Any]
"""Gives the part of a value that is read, or None if there is none."""


@cache
def cut_for(struct: type) -> Cut:
    return _cut_for(inspect.type_info(struct))


def merged(one: Any, other: Any) -> Any:
    """Of two cuts of the same value, what either has kept."""
    if type(one) is dict and type(other) is dict:
        return one | {key: merged(one.get(key), value) for key, value in other.items()}
    if type(one) is list and type(other) is list:
        return list(map(merged, one, other))
    return other if one is None else one


def _cut_for(wanted: inspect.Type) -> Cut:
    match wanted:
        case inspect.StructType(fields=fields):
            return _of_struct({field.encode_name: _cut_for(field.type) for field in fields})
        case inspect.DictType(value_type=item):
            return _of_dict(_cut_for(item))
        case inspect.ListType(item_type=item):
            return _of_list(_cut_for(item))
        case inspect.UnionType(types=options):
            return next((cut for cut in map(_cut_for, options) if cut is not _scalar), _scalar)
    return _scalar


def _of_struct(fields: dict[str, Cut]) -> Cut:
    def cut(value: Any) -> Any:
        if type(value) is not dict:
            return None
        return {key: kept for key, item in value.items() if key in fields and (kept := fields[key](item)) is not None}

    return cut


def _of_dict(item: Cut) -> Cut:
    return lambda value: {key: item(entry) for key, entry in value.items()} if type(value) is dict else None


def _of_list(item: Cut) -> Cut:
    """Each entry keeps its place, so that `merged` can pair them."""
    return lambda value: list(map(item, value)) if type(value) is list else None


def _scalar(value: Any) -> Any:
    return None if type(value) is dict or type(value) is list else value
