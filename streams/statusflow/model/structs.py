"""The messages as msgspec structs, which are many times cheaper to build, hold and encode than pydantic's models.

Each struct is derived from the pydantic model of the same name, so a field is added in one place. A struct differs from
its model in two ways. It validates nothing but types, and a time stays the text that it is on the wire, so that a
message keeps its bytes.

Import the structs from `wire`. A type checker sees them in `structs.pyi`, which `./dev schemas` writes.
"""

import operator
from functools import reduce
from types import UnionType
from typing import Any, Literal, Union, get_args, get_origin

import msgspec
from pydantic import AwareDatetime

from statusflow.model import coverage, event_types, incidents, messages


class CauseSubject(msgspec.Struct, frozen=True, omit_defaults=True, gc=False):
    """It is written out, because a stored cause holds it and must be hashable."""

    kind: str
    name: str
    pool: str | None = None
    zone: str | None = None
    storage_class: str | None = None


class FieldChange(msgspec.Struct, kw_only=True, gc=False):
    """This and `SpecChange` are written out, because `Cause` holds them."""

    field: str
    path: str
    old: str | None
    new: str | None


class SpecChange(msgspec.Struct, kw_only=True, gc=False):
    time: str
    generation: int | None
    changes: list[FieldChange]

    def __hash__(self) -> int:
        """A cause can be kept in a set, with or without a change."""
        return hash((self.time, self.generation))


class Cause(msgspec.Struct, frozen=True, omit_defaults=True, gc=False):
    """A child that explains a status. It is written out, because plugins build it by position and need its types."""

    kind: str
    name: str
    reason: str
    message: str
    container: str | None = None
    node: str | None = None
    time: str | None = None
    exit_code: int | None = None
    code: str | None = None
    subject: CauseSubject | None = None
    revision: str | None = None
    log: str | None = None
    gone: bool = False
    signature: str | None = None
    exception: str | None = None
    fault: str | None = None
    hint: str | None = None
    change: SpecChange | None = None


_derived: dict[Any, Any] = {
    **{getattr(messages, struct.__name__): struct for struct in (Cause, CauseSubject, FieldChange, SpecChange)},
    AwareDatetime: str,
}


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
        # An action omits the fields of other actions. Other messages have defaults only so that old data can be read.
        sparse = annotation is messages.ActionData
        bases = tuple(_derive(base) for base in annotation.__bases__ if base is not messages.Message)
        _derived[annotation] = msgspec.defstruct(
            annotation.__name__,
            fields,
            bases=bases or None,
            module=__name__,
            kw_only=True,
            omit_defaults=sparse,
            gc=False,
        )
    return _derived.get(annotation, annotation)


_OTHER_MODELS = (
    messages.Record,
    messages.Metrics,
    messages.Freshness,
    messages.DeadLetter,
    incidents.ListedIncident,
    incidents.IncidentStory,
    coverage.Coverage,
)

CLOUD_EVENTS: dict[str, tuple[Any, Any]] = {
    type: (_derive(model), _derive(model.model_fields["data"].annotation))
    for type, model in {**messages.EVENT_MODELS, event_types.ACTION: messages.ActionRequested}.items()
}
"""Maps each event type to the struct of the event and the struct of its data."""

for _model in _OTHER_MODELS:
    _derive(_model)

STRUCTS = {struct.__name__: struct for struct in _derived.values() if struct is not str}
"""The structs of the models above, and of every model that those contain or extend."""
globals().update(STRUCTS)
__all__ = ["CLOUD_EVENTS"]
__all__ += STRUCTS
