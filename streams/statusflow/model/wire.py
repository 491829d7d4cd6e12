"""The messages as msgspec structs, which are many times cheaper to build, hold and encode than pydantic's models.

Each is derived from its model in `messages`, so a field is added in one place. Two things differ: nothing is validated
but types, and a time stays the text that it is on the wire, so that a message keeps its bytes. A type checker sees the
models, and so takes that text for a datetime; `str()` satisfies both.
"""

import operator
from functools import reduce
from types import UnionType
from typing import TYPE_CHECKING, Any, Literal, Union, get_args, get_origin

import msgspec
from pydantic import AwareDatetime

from statusflow.model import event_types, messages
from statusflow.model.times import sortable

encode_json = msgspec.json.Encoder().encode


class Cause(msgspec.Struct, frozen=True, omit_defaults=True, gc=False):
    """A child that explains a verdict. Spelt out, because plugins build it by position and their authors need types."""

    kind: str
    name: str
    reason: str
    message: str
    container: str | None = None
    node: str | None = None
    time: str | None = None
    exit_code: int | None = None


_derived: dict[Any, Any] = {messages.Cause: Cause, AwareDatetime: str}


def _derive(annotation: Any) -> Any:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin in (Union, UnionType):
        return reduce(operator.or_, map(_derive, arguments))
    if origin and origin is not Literal:
        return origin[tuple(map(_derive, arguments))]
    if annotation not in _derived and isinstance(annotation, type) and issubclass(annotation, messages.Message):
        fields: list[Any] = [
            (name, _derive(field.annotation), *(() if field.is_required() else (field.default,)))
            for name, field in annotation.model_fields.items()
        ]
        # An action has the fields of its own kind only. Elsewhere a default is for reading what a release wrote.
        sparse = annotation is messages.ActionData
        _derived[annotation] = msgspec.defstruct(
            annotation.__name__, fields, module=__name__, kw_only=True, omit_defaults=sparse, gc=False
        )
    return _derived.get(annotation, annotation)


if TYPE_CHECKING:
    Count = messages.Count
    DeadLetter = messages.DeadLetter
    FieldChange = messages.FieldChange
    Freshness = messages.Freshness
    HistoryEntry = messages.HistoryEntry
    Metrics = messages.Metrics
    Owner = messages.Owner
    Record = messages.Record
    Resource = messages.Resource
    Snapshot = messages.Snapshot
    SpecChange = messages.SpecChange
    State = messages.State
    Target = messages.Target
    Top = messages.Top
    Watches = messages.Watches
else:
    Count = _derive(messages.Count)
    DeadLetter = _derive(messages.DeadLetter)
    FieldChange = _derive(messages.FieldChange)
    Freshness = _derive(messages.Freshness)
    HistoryEntry = _derive(messages.HistoryEntry)
    Metrics = _derive(messages.Metrics)
    Owner = _derive(messages.Owner)
    Record = _derive(messages.Record)
    Resource = _derive(messages.Resource)
    Snapshot = _derive(messages.Snapshot)
    SpecChange = _derive(messages.SpecChange)
    State = _derive(messages.State)
    Target = _derive(messages.Target)
    Top = _derive(messages.Top)
    Watches = _derive(messages.Watches)

CLOUD_EVENTS: dict[str, tuple[Any, Any]] = {
    type: (_derive(model), _derive(model.model_fields["data"].annotation))
    for type, model in {**messages.EVENT_MODELS, event_types.ACTION: messages.ActionRequested}.items()
}
"""By type: the struct of the event, and that of its data."""


def causes_in(record: Snapshot) -> tuple[Cause, ...]:
    """With the type that they have at run time."""
    causes: Any = record.causes
    return tuple(causes)


Recency = tuple[str, int]


def recency(record: Snapshot) -> Recency:
    """Orders the records of one key. The last one written is not always the newest: a frozen worker may wake."""
    return sortable(str(record.first_seen)), record.version
