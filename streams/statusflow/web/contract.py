"""What the API takes and gives. The OpenAPI document is generated from these models."""

from typing import Annotated

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field

from statusflow.model.health import Health
from statusflow.model.messages import Message, Record

MAX_PAGE = 500
MAX_RECENT = 1000


class Filter(BaseModel):
    """A root must fit every parameter that is given, and any one value of a repeated parameter."""

    # A misspelt filter that was ignored would give a plausible, wrong answer.
    model_config = ConfigDict(frozen=True, extra="forbid", use_attribute_docstrings=True)

    cluster: list[str] = []
    """Only these clusters."""
    group: list[str] = []
    """Only these API groups; empty for the core group."""
    kind: list[str] = []
    """Only these kinds, as kubectl names them: Deployment, deployments, deploy or deployments.apps."""
    namespace: list[str] = []
    """Only these namespaces; empty for cluster-scoped roots."""
    name: list[str] = []
    """Only these names."""
    uid: list[str] = []
    """Only these uids."""
    health: list[Health] = []
    """Only these healths. Without it or `uid`, a list leaves out Deleted."""
    status: list[str] = []
    """Only these statuses."""
    label: list[Annotated[str, Field(pattern="^[^=]+=")]] = []
    """Only roots with one of these labels, each as NAME=VALUE."""
    stuck: bool | None = None
    """Only roots that are stuck, or that are not."""
    flapping: bool | None = None
    """Only roots that are flapping, or that are not."""
    q: str = Field("", max_length=200)
    """Words that must all occur, in any case, in a root's names, status, reason, message, labels or causes."""


class ListQuery(Filter):
    limit: int = Field(100, ge=1, le=MAX_PAGE)
    """How many roots a page holds."""
    cursor: str | None = None
    """The `next` of the page before."""


class StreamQuery(Filter):
    recent: int = Field(0, ge=0, le=MAX_RECENT)
    """Begin with up to this many changes that the server still holds. Last-Event-ID overrides it."""
    refresh: bool = False
    """Also send a `refresh` event, at most twice a second, when any record has changed."""


class Root(Record):
    """A record of the `current` topic, with an id."""

    id: str
    """Opaque. The same on every server, for as long as the root exists."""


class RootList(Message):
    """One page of roots, worst first."""

    items: list[Root]
    total: int
    """How many roots fit the filter."""
    offset: int
    """How many of them come before this page."""
    next: str | None
    """The cursor of the next page; null on the last."""


class Summary(Message):
    """Counts of the roots that fit the filter, and the values that a filter can take."""

    time: AwareDatetime
    """The server's clock."""
    stale: str | None
    """Null, or why the server has stopped hearing Kafka. It says nothing of the collector or the workers."""
    health: dict[Health, int]
    """Roots of each health, whatever the `health` parameter says."""
    stuck: int
    flapping: int
    clusters: list[str]
    """Of all roots, whatever the filter. So are `kinds` and `namespaces`."""
    kinds: list[str]
    namespaces: list[str]


class Problem(Message):
    """Why a request was refused."""

    error: str
