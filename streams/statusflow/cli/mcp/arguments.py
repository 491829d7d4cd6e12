"""What the tools take. Each argument is named as the command's flag, and its docstring is what a model reads.

No argument names a file, a database, a kubeconfig or a server. A model may act on text that a stranger has put into a
cluster, so only the user chooses what statusflow reads and where it sends its credentials.
"""

import time
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, WithJsonSchema, model_validator
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema

from statusflow.records.filters import Filter
from statusflow.records.moments import parse_end, parse_moment

_TEXT = WithJsonSchema({"type": "string"})

Text = Annotated[str, Field(max_length=1000)]
Texts = Annotated[
    list[Text], Field(max_length=100), BeforeValidator(lambda value: [value] if isinstance(value, str) else value)
]
Moment = Annotated[float, BeforeValidator(lambda value: parse_moment(str(value), time.time())), _TEXT]
End = Annotated[float, BeforeValidator(lambda value: parse_end(str(value), time.time())), _TEXT]


class _PlainSchema(GenerateJsonSchema):
    """An optional argument has one type and no default. That is shorter, and not every model's API takes `anyOf`."""

    def nullable_schema(self, schema: core_schema.NullableSchema) -> JsonSchemaValue:
        return self.generate_inner(schema["schema"])

    def default_schema(self, schema: core_schema.WithDefaultSchema) -> JsonSchemaValue:
        return self.generate_inner(schema["schema"])

    def field_title_should_be_set(self, schema: object) -> bool:
        return False


class Arguments(BaseModel):
    # A misspelt filter that was ignored would give a plausible, wrong answer.
    model_config = ConfigDict(frozen=True, extra="forbid", use_attribute_docstrings=True)

    @model_validator(mode="before")
    @classmethod
    def _without_blanks(cls, given: dict[str, Any]) -> dict[str, Any]:
        """Models often fill in the arguments that they have no use for."""
        return {name: value for name, value in given.items() if value not in (None, "", [])}

    @classmethod
    def input_schema(cls) -> dict[str, Any]:
        return cls.model_json_schema(schema_generator=_PlainSchema)

    def filters(self) -> dict[str, Any]:
        """Returns those that were given, by their names in the API."""
        return self.model_dump(include=set(Filter.model_fields), exclude_unset=True)


class _AtMoment(Arguments):
    at: Moment | None = None
    """A past moment, from the history: 2026-03-02T09:15:00Z, or how long ago, such as 8h. The default is now."""


class _InRange(Arguments):
    since: Moment | None = None
    """The start: 2026-03-02T09:15:00Z, or how long ago, such as 30m, 8h or 7d. The default is the history's start."""
    until: End | None = None
    """The end, written in the same way. The default is the history's end."""


class _IncidentFilters(Arguments):
    namespace: Texts = []
    """Only these namespaces. In every list, * is a wildcard, and ! before a value excludes it."""
    cluster: Texts = []
    """Only these clusters."""
    label: Texts = []
    """Only with these labels, each as NAME=VALUE, such as team=nlp."""
    fault: Texts = []
    """Only if the first cause is the fault of: workload, infrastructure or choice."""
    reason: Texts = []
    """Only if the first cause has one of these reasons, such as OOMKilled."""


class _RootFilters(_IncidentFilters):
    health: Texts = []
    """Only these healths: Failed, Degraded, Unknown, Progressing, Suspended, Healthy, Succeeded or Deleted."""
    node: Texts = []
    """Only what has a cause on one of these Nodes, and the Nodes themselves."""
    stuck: bool | None = None
    """With true, only what has been waiting for too long."""
    flapping: bool | None = None
    """With true, only what keeps breaking and recovering."""
    crashed: bool | None = None
    """With true, only what had a container crash and restart within the hour before, even if it is Healthy again."""
    q: Text = Field("", alias="search")
    """Words that must all occur in the names, labels, reasons or messages."""
    all: bool = False
    """Also include parts of other workloads, and healthy objects such as Services and Nodes."""


class _Listing(_RootFilters):
    target: Text | None = None
    """KIND, KIND/NAME or KIND/NAMESPACE/NAME, as for kubectl: deploy, deploy/web or job/train-*."""


class Why(_AtMoment):
    target: Text
    """KIND/NAME as for kubectl, such as deploy/web, pod/web-58fb6-x5d8r or node/gpu-3. Or KIND/NAMESPACE/NAME, or a
    name alone. It takes no wildcard."""
    namespace: Text | None = None
    """Its namespace. Without this, statusflow searches for it."""
    cluster: Text | None = None
    """Its cluster, if several have that name."""


class Get(_AtMoment, _Listing):
    pass


class Incidents(_AtMoment, _IncidentFilters):
    since: Moment | None = None
    """List the incidents from then on, also those that are over, from the history: a time, or how long ago."""
    until: End | None = None
    """List the incidents up to then, from the history."""
    id: Text | None = None
    """The ID of one incident, from a list. It gives that incident's story, and takes no other argument."""


class History(_InRange, _Listing):
    pass


class Report(_InRange, _RootFilters):
    by: Text | None = None
    """What a row stands for: name, namespace, kind, cluster, node, cause, or the name of a label. Default: team."""
    kind: Texts = []
    """Only these kinds, as for kubectl."""
    name: Texts = []
    """Only workloads of these names."""
    compare: bool = True
    """With `since`, the figures of the period before are given too, unless this is false."""
