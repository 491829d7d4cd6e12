"""Cuts decoded JSON down to the fields that a `Fields` struct reads, without changing what the struct gets from it."""

from collections import defaultdict
from collections.abc import Callable
from functools import cache, reduce
from typing import Any

from msgspec import inspect

Cut = Callable[[Any], Any]
"""Returns the part of a value that is read, or None if there is none."""

_CONTAINERS = (dict, list)


@cache
def cut_for(*structs: type) -> Cut:
    """Returns the cut that keeps what any of these structs reads. It goes through the value only once."""
    return _cut_for([inspect.type_info(struct) for struct in structs])


def merged(one: Any, other: Any) -> Any:
    """Joins two cuts of the same value, and keeps what either has kept."""
    if type(one) is dict and type(other) is dict:
        found = one.copy()
        for key, value in other.items():
            found[key] = merged(one[key], value) if key in one else value
        return found
    if type(one) is list and type(other) is list:
        return list(map(merged, one, other))
    return other if one is None else one


def _cut_for(types: list[inspect.Type]) -> Cut:
    """Builds the cut for a value that is read as each of these types."""
    fields: defaultdict[str, list[inspect.Type]] = defaultdict(list)
    values, items, is_struct, is_scalar = [], [], False, False
    for wanted in map(_without_union, types):
        match wanted:
            case inspect.StructType():
                is_struct = True
                for field in wanted.fields:
                    fields[field.encode_name].append(field.type)
            case inspect.DictType():
                values.append(wanted.value_type)
            case inspect.ListType():
                items.append(wanted.item_type)
            case _:
                is_scalar = True

    cuts: list[Cut] = [_scalar] if is_scalar else []
    cuts += [_of_struct({name: _cut_for(read) for name, read in fields.items()})] if is_struct else []
    cuts += [_of_dict(_cut_for(values))] if values else []
    cuts += [_of_list(_cut_for(items))] if items else []
    return cuts[0] if len(cuts) == 1 else lambda value: reduce(merged, [cut(value) for cut in cuts], None)


def _without_union(wanted: inspect.Type) -> inspect.Type:
    """Returns the struct, dictionary or list inside an optional type. Any other union holds only scalars."""
    options = wanted.types if isinstance(wanted, inspect.UnionType) else ()
    nested = (one for one in options if isinstance(one, inspect.StructType | inspect.DictType | inspect.ListType))
    return next(nested, wanted)


def _of_struct(fields: dict[str, Cut]) -> Cut:
    def cut(value: Any) -> Any:
        if type(value) is not dict:
            return None
        found = {}
        for key, item in value.items():
            if key in fields:
                # Most values are strings, so it pays to skip the call for them.
                kept = item if (inner := fields[key]) is _scalar and type(item) is str else inner(item)
                if kept is not None:
                    found[key] = kept
        return found

    return cut


def _of_dict(item: Cut) -> Cut:
    return lambda value: {key: item(entry) for key, entry in value.items()} if type(value) is dict else None


def _of_list(item: Cut) -> Cut:
    """Builds the cut for a list. Each entry keeps its position, so that `merged` can pair the entries."""
    return lambda value: list(map(item, value)) if type(value) is list else None


def _scalar(value: Any) -> Any:
    return None if type(value) in _CONTAINERS else value
