"""Writes `structs.pyi`, which shows a type checker the structs that are derived at run time."""

from collections.abc import Iterator
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin

import msgspec

from statusflow.model import structs

PATH = Path(structs.__file__).with_suffix(".pyi")

_HEAD = """\
# Written by ./dev schemas from the message models. The structs are shown as frozen, because they are shared.
from typing import Any, Literal

import msgspec

from statusflow.model.health import Health

CLOUD_EVENTS: dict[str, tuple[Any, Any]]
STRUCTS: dict[str, type[msgspec.Struct]]
"""


def text() -> str:
    return "\n".join([_HEAD, *("".join(_class(struct)) for struct in structs.STRUCTS.values())])


def _class(struct: type[msgspec.Struct]) -> Iterator[str]:
    base: Any = struct.__base__
    is_root = base is msgspec.Struct
    inherited = {} if is_root else {field.name: field.type for field in msgspec.structs.fields(base)}
    options = "frozen=True" if struct in (structs.Cause, structs.CauseSubject) else "frozen=True, kw_only=True"
    yield f"class {struct.__name__}({'msgspec.Struct' if is_root else base.__name__}, {options}):\n"
    for field in msgspec.structs.fields(struct):
        if inherited.get(field.name) != field.type:
            yield f"    {field.name}: {_annotation(field.type)}{'' if field.required else ' = ...'}\n"


def _annotation(type: Any) -> str:
    origin, arguments = get_origin(type), get_args(type)
    if origin in (Union, UnionType):
        return " | ".join(map(_annotation, arguments))
    if origin is Literal:
        return f"Literal[{', '.join(msgspec.json.encode(value).decode() for value in arguments)}]"
    if origin:
        return f"{origin.__name__}[{', '.join(map(_annotation, arguments))}]"
    return "None" if type is NoneType else str(type.__name__)
