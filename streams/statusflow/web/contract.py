"""What the API takes and gives. The OpenAPI document is generated from these models."""

from typing import Literal

from pydantic import AwareDatetime, BaseModel, Field

from statusflow.history.contract import Moment, ReportQuery, RowWords, WordedAffected
from statusflow.model.health import Health
from statusflow.model.incidents import ListedIncident
from statusflow.model.messages import Message, Record
from statusflow.model.queues import Waiting
from statusflow.records.filters import Filter

MAX_PAGE = 500
MAX_RECENT = 1000


class RootQuery(BaseModel):
    model_config = Filter.model_config

    at: Moment | None = None
    """Answers from the history as of this time, which is RFC 3339 or an age such as `8h`."""


class FilterQuery(RootQuery, Filter):
    pass


class ListQuery(FilterQuery):
    sort: Literal["health", "name", "kind", "status", "since", "-health", "-name", "-kind", "-status", "-since"] = (
        "health"
    )
    """Chooses the order, and a minus reverses it. `health` starts with the roots that should serve and do not, and goes
    on from the worst. `since` starts with the roots that have had their health longest. `status` ends with the roots
    whose status only repeats their health.
    """
    offset: int = Field(0, ge=0)
    """Skips this many roots. Use it in place of `cursor` with any order but `health`."""
    limit: int = Field(100, ge=1, le=MAX_PAGE)
    """A page holds at most this many roots."""
    cursor: str | None = None
    """Continues a listing. Pass the `next` of the previous page."""


class IncidentQuery(FilterQuery):
    limit: int = Field(100, ge=1, le=MAX_PAGE)
    """A page holds at most this many incidents."""
    offset: int = Field(0, ge=0)
    """Skips this many incidents."""


class StoryQuery(BaseModel):
    model_config = Filter.model_config

    format: Literal["json", "markdown"] = "json"
    """With `markdown`, the answer is a file to download."""


class ReportRequest(ReportQuery):
    format: Literal["json", "csv"] = "json"
    """With `csv`, the answer is a file to download."""


class StreamQuery(Filter):
    recent: int = Field(0, ge=0, le=MAX_RECENT)
    """Starts with up to this many changes that the server still holds. `Last-Event-ID` overrides it."""


class ListedRoot(Record):
    """A record of the `current` topic, with an id and words for people."""

    id: str
    """The id is opaque. It is the same on every server for as long as the root exists."""
    words: RowWords


class HistoryWords(Message):
    state: str
    why: str


class DetailWords(RowWords):
    """What `statusflow why` says of a root. Words are for people, and any release may change them."""

    says: str
    """The reason and the message of the root's own system, unless they repeat the first cause."""
    crash: str
    """The recent crash of a root that is well again."""
    change: str
    """The change that may explain the first cause, or else the last one, and when it was made."""
    other_change: str
    """The last change, if `change` describes a different one."""
    generation: str
    places: list[str]
    """Where each of the record's `causes` is."""
    history: list[HistoryWords]
    """One for each entry of the record's `history`."""


class Root(ListedRoot):
    """A record of the `current` topic, with an id and all the words of its detail."""

    words: DetailWords


class RootList(Message):
    """One page of roots, worst first."""

    items: list[ListedRoot]
    total: int
    """How many roots fit the filter."""
    offset: int
    """How many of them come before this page."""
    next: str | None
    """The cursor of the next page; null on the last, and with another `sort`."""


class QueueWords(Message):
    """What `statusflow why` says of a queue. Words are for people, and any release may change them."""

    place: str
    """A sentence that says where the root waits."""
    holders: str
    """A sentence that introduces the holders, or says why none are listed."""
    others: str
    """The name of the row that adds up the unlisted holders. It is empty if all holders are listed."""


class WordedWaiting(Waiting):
    """The queue that a root waits in, and the workloads that hold its quota."""

    words: QueueWords | None
    """This is null if the root waits in no queue."""


class WordedIncident(ListedIncident):
    roots: list[WordedAffected]  # type: ignore[assignment]


class IncidentList(Message):
    """The open incidents, the most harmful first. Each holds only the workloads that match the filter."""

    items: list[WordedIncident]
    total: int


class Summary(Message):
    """Counts of the roots that fit the filter, and the values that a filter can take."""

    time: AwareDatetime
    """The server's clock."""
    stale: str | None
    """Why the server no longer hears its source, or null. /api/v1/freshness also covers collectors and workers."""
    health: dict[Health, int]
    """Roots of each health, whatever the `health` parameter says."""
    stuck: int
    flapping: int
    crashed: int
    hidden: int
    """How many more roots the list would hold without `overview`."""
    clusters: list[str]
    """`clusters`, `kinds` and `namespaces` list the values of all roots, whatever the filter."""
    kinds: list[str]
    namespaces: list[str]


class ClusterAge(Message):
    cluster: str
    heard: AwareDatetime | None
    """The cluster's statuses include everything that happened up to this time."""
    warning: str | None
    """Why the cluster's statuses may be out of date, or null."""


class HistoryState(Message):
    lasting: bool
    """The history is in a database. Otherwise the server keeps only the latest events, in memory."""
    filling: bool
    """The history is still catching up after a start."""
    behind: bool
    """The history cannot be written now. The server's log says why."""


class Freshness(Message):
    """How old the server's data is."""

    time: AwareDatetime
    """The server's clock."""
    revision: str
    """This opaque value changes whenever any other answer may have changed."""
    stale: str | None
    """Why all of the data may be out of date, or null."""
    clusters: list[ClusterAge]
    history: HistoryState


class Problem(Message):
    """Why a request was refused."""

    error: str
