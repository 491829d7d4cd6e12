"""What a command may ask of a source of records."""

from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol, runtime_checkable

from statusflow.ingest.events import GroupKind
from statusflow.model import wire
from statusflow.model.queues import Queue
from statusflow.records.filters import Filter
from statusflow.records.freshness import Age
from statusflow.records.read_model import ReadModel
from statusflow.records.selection import RootSelection
from statusflow.sources.passed_over import PassedOver

if TYPE_CHECKING:
    from prometheus_client.registry import Collector

    from statusflow.collector.kubernetes.discovery.lookup import FoundObject
    from statusflow.history.ingest.recorder import Recorder


@dataclass(frozen=True)
class Query:
    """The roots that one reading is for. They fit both `selection` and `wanted`."""

    selection: RootSelection
    wanted: Filter
    on_progress: Callable[[int], None] = lambda count: None
    """A source that may take long calls it with each number of records that it has read."""
    next_name: str = ""
    """A name that the command may search all records for next. See `Reading.passed_over`."""

    def read_by_filters(self, read: Callable[[Filter], ReadModel]) -> "Reading":
        """Answers the query from a source that takes only the API's filters."""
        place = self.wanted.model_dump(include={"cluster", "namespace", "node"})
        for narrowed in self.selection.readings_of(Filter(**place | self.selection.fields())):
            if len(model := read(narrowed)):
                break
        return Reading(model)


@dataclass(frozen=True)
class Reading:
    model: ReadModel
    """It holds at least the roots of the query, so the caller must still filter it."""
    passed_over: PassedOver | None = None
    """The other records that mention `Query.next_name`, if the source came across them. They save a second reading."""


@dataclass(frozen=True)
class DataAge:
    """What a source knows of how old or incomplete a reading is. It is empty for a reading that cannot be either."""

    clusters: Sequence[Age] = ()
    """When each cluster was last heard."""
    coverage: wire.Coverage | None = None
    """The extent of the history, and its gaps at the moment that was read."""


@dataclass(frozen=True)
class ChangeListener:
    on_change: Callable[[bytes], None]
    """It gets each event once, as JSON."""
    on_gap: Callable[[], None]
    """It is called when events may have been missed. The earlier events are then given again."""
    earlier: int
    """About how many earlier events it wants first, if the source has kept any."""


@dataclass(frozen=True)
class AwaitedRoots:
    """The roots that `wait` follows."""

    wanted: Filter
    found: "Sequence[FoundObject]"
    """Their objects, as far as the cluster was asked for them and has them."""
    needs: Container[GroupKind]
    """The kinds without which their health cannot be judged."""


class RecordSource(Protocol):
    """Answers the questions of one command. Its calls block, so they must not be made in an event loop."""

    @property
    def now(self) -> float:
        """The moment that its records describe."""

    def read(self, query: Query) -> Reading:
        """A cluster is listed only for the first query, so later ones must lie within that one's namespaces."""

    def age_of(self, reading: Reading, clusters: Sequence[str]) -> DataAge:
        """Gives the age of the clusters that match these filter values, or of all clusters if there are no values."""


@runtime_checkable
class QueueSource(Protocol):
    """A source that works out a root's queue itself. A server must do so, to count the holders that it hides."""

    def queue_of(self, root: wire.Snapshot) -> Queue | None: ...


@runtime_checkable
class KindSource(Protocol):
    """A source that can ask an API server, which alone knows the short names of a user's own kinds."""

    def full_name_of(self, kind: str) -> str:
        """Gives KIND.GROUP if the name means exactly one custom kind, and otherwise the name unchanged."""


class LiveSource(RecordSource, Protocol):
    """A source of the present, which can also keep a read model up to date.

    Each `follow` method marks the model as caught up once it is complete, and ends only by an error or a cancellation.
    """

    @property
    def lists_cluster(self) -> bool:
        """Whether it makes its records from a listing of its own.

        If so, it needs a cluster's credentials and `AwaitedRoots.found`, and a root that has no record once the model
        has caught up will not get one.
        """

    async def check_reachable(self) -> None:
        """Raises an error that `follow` would retry. At the start, it probably means a wrong address or password."""

    async def follow(self, model: ReadModel) -> None:
        """Follows all records, and their freshness. During an outage it retries, and marks the model as stale."""

    async def follow_everything(self, model: ReadModel, changes: ChangeListener, recorder: "Recorder") -> None:
        """As `follow`, but it also hands over the changes, and fills the history."""

    def metrics(self) -> "Sequence[Collector]":
        """Gives the metrics that `follow_everything` keeps, because there are no workers and no collector to do so."""

    async def follow_roots(self, model: ReadModel, roots: AwaitedRoots) -> None:
        """Follows at least those roots, and raises if Kafka fails. The freshness is never ahead of the records."""

    async def take_in_evidence(self) -> None:
        """Waits briefly until the model of `follow_roots` has the evidence that this source is looking up."""

    def outage(self, model: ReadModel) -> str | None:
        """Tells why none of the followed model's records can be trusted, if that is so."""

    async def kept_records(self, wanted: Filter) -> ReadModel:
        """Reads the records that were made before this process began, which include those of deleted roots."""
