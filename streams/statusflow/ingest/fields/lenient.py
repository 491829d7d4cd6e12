"""Reads typed fields from objects that may be malformed. A null or a value of the wrong type counts as absent.

Nearly every object is well formed, and decodes directly into its structs. Only the others take the slow path.
"""

from functools import cached_property
from typing import Annotated, Any, Generic, TypeVar

import msgspec
from msgspec import inspect

T = TypeVar("T")

# Bounded so that sums of them still fit the 64 bits that a row can store.
Int = Annotated[int, msgspec.Meta(ge=-(2**40), le=2**40)]

_ABSENT: Any = object()


class Fields(msgspec.Struct, rename="camel", omit_defaults=True, gc=False):
    """Base for the fields that we read of a Kubernetes object. Every field needs a default."""


class Reader(Generic[T]):
    """Decodes JSON into one struct type. Anything other than a JSON object gives the struct's defaults."""

    def __init__(self, struct: type[T]) -> None:
        self._struct = struct
        self._decode = msgspec.json.Decoder(struct).decode

    def __call__(self, raw: msgspec.Raw | bytes) -> T:
        try:
            return self._decode(raw)
        except msgspec.ValidationError:
            return self._salvage(decode_any(raw))

    def convert(self, value: Any) -> T:
        """Does the same as a call, for JSON that is already decoded."""
        try:
            return msgspec.convert(value, self._struct)
        except msgspec.ValidationError:
            return self._salvage(value)

    def _salvage(self, value: Any) -> T:
        kept = _fitting(value, self._type_info)
        return msgspec.convert({} if kept is _ABSENT else kept, self._struct)

    @cached_property
    def _type_info(self) -> inspect.Type:
        return inspect.type_info(self._struct)


# `float` takes a number that is out of range as infinity, where the default hook refuses the document.
decode_any = msgspec.json.Decoder(float_hook=float).decode


def _fitting(value: Any, wanted: inspect.Type) -> Any:
    """Returns `value` without the parts that do not fit `wanted`."""
    match wanted, value:
        case inspect.AnyType(), _:
            return value
        case inspect.UnionType(types=options), _:
            return next((fit for option in options if (fit := _fitting(value, option)) is not _ABSENT), _ABSENT)
        case inspect.StructType(fields=fields), dict():
            pairs = ((field.encode_name, _fitting(value.get(field.encode_name), field.type)) for field in fields)
            return {name: fit for name, fit in pairs if fit is not _ABSENT and fit is not None}
        case inspect.DictType(value_type=item), dict():
            return {key: fit for key, entry in value.items() if (fit := _fitting(entry, item)) is not _ABSENT}
        case inspect.ListType(item_type=item), list():
            return [fit for entry in value if (fit := _fitting(entry, item)) is not _ABSENT]
        case (inspect.StrType(), str()) | (inspect.BoolType(), bool()):
            return value
        case inspect.BoolType(), "true" | "false":
            return value == "true"
        case inspect.IntType(ge=low, le=high), int() | float() | str():
            return _whole(value, low, high)
    return _ABSENT


def _whole(value: float | str, low: int | None, high: int | None) -> Any:
    """Returns the value as an integer within the bounds, or `_ABSENT`. Some serialisers write 3 as 3.0 or "3"."""
    try:
        number = msgspec.convert(value, int, strict=False)
    except msgspec.ValidationError:
        return _ABSENT
    return number if (low is None or number >= low) and (high is None or number <= high) else _ABSENT
