"""What controllers, claims and schedulers tell a root of any kind. Pods have a module of their own."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from sys import intern
from typing import Any, ClassVar, Self

from msgspec import structs

from statusflow.ingest.events import WatchEvent
from statusflow.ingest.fields.lenient import Fields, Int, Reader
from statusflow.kinds.children import indexes, ranks
from statusflow.kinds.children.findings import Finding
from statusflow.kinds.conditions import Condition, find
from statusflow.kinds.declaration import Reads
from statusflow.kinds.resolver import ChildFacts, Rank, Used, WarningFacts


class CauseFacts(ChildFacts):
    """Base for a child that is no Pod and gives causes."""

    causes: tuple[Finding, ...] = ()
    warnings: tuple[Finding, ...] = ()
    """From its Events, once joined. The time of each is the start of the state that it explains."""

    rises: ClassVar[bool] = True
    is_listed: ClassVar[bool] = False

    def marks(self) -> Iterator[tuple[str, Rank]]:
        if self.causes:
            rank = min(finding.rank for finding in self.causes)
            yield from ((indexes.CAUSES, rank), (indexes.LAST_CAUSES, rank))
        for warning in self.warnings:
            yield indexes.WARNINGS, warning.time or 0

    def tallies(self) -> Iterator[tuple[str, int]]:
        if self.causes:
            yield indexes.CAUSE_COUNT, len(self.causes)


class ControllerFacts(CauseFacts, tag="controller"):
    """Only a controller can tell of a quota or a webhook's refusal: no Pod exists to do so."""

    lacks_pods: bool = False
    since: float | None = None
    """When it began to lack them. None if that was before it was first seen."""

    def following(self, earlier: Self, time: float) -> Self:
        if self.lacks_pods:
            self.since = earlier.since if earlier.lacks_pods else time
        return self

    def joined(self, warnings: Sequence[WarningFacts], used: Sequence[Used]) -> Self:
        if not (warnings and self.lacks_pods) or self.causes:
            return self
        present = (one for one in warnings if one.is_about(self.since))
        found = (Finding(ranks.REFUSED, one.reason, one.message, time=self.since or one.first) for one in present)
        return structs.replace(self, warnings=tuple(found))


class _Spec(Fields):
    replicas: Int = 1


class _Status(Fields):
    phase: str = ""
    replicas: Int = 0
    conditions: list[Condition] = []


_spec = Reader(_Spec)
_status = Reader(_Status)
READS = Reads(spec=[_Spec], status=[_Status])


class ReplicaSetFacts(ControllerFacts, tag="replicaset"):
    is_listed: ClassVar[bool] = True

    @classmethod
    def read(cls, event: WatchEvent) -> Self:
        status = _status(event.status)
        facts = cls(lacks_pods=status.replicas < _spec(event.spec).replicas)
        if failure := find(status.conditions, "ReplicaFailure", "True"):
            facts.causes = (
                Finding(ranks.REFUSED, failure.reason or failure.type, failure.message, time=failure.since),
            )
        return facts

    def marks(self) -> Iterator[tuple[str, Rank]]:
        yield from super().marks()
        if self.causes:
            yield indexes.REPLICA_FAILURE, 0


class ClaimFacts(CauseFacts, tag="claim"):
    is_unbound: bool = False

    # The Pod that uses it names it in its own cause.
    rises: ClassVar[bool] = False

    @classmethod
    def read(cls, event: WatchEvent) -> Self:
        return cls(is_unbound=_status(event.status).phase in ("", "Pending"))

    def joined(self, warnings: Sequence[WarningFacts], used: Sequence[Used]) -> Self:
        if not (warnings and self.is_unbound):
            return self
        found = (Finding(ranks.WARNING, one.reason, one.message, time=one.first) for one in warnings)
        return structs.replace(self, warnings=tuple(found))


class NodeFacts(ChildFacts, tag="node"):
    """What the Pods on a Node need to know of it."""

    ready: Condition | None = None

    @classmethod
    def read(cls, event: WatchEvent) -> Self:
        return cls(find(_status(event.status).conditions, "Ready"))

    @property
    def unready(self) -> Condition | None:
        return self.ready if self.ready and self.ready.status != "True" else None

    def shared(self) -> Self:
        """Each partition has a copy of each Node."""
        usual: Self = _node(structs.astuple(self.ready)) if self.ready else self
        return usual

    def remains(self) -> Self | None:
        """Its Pods outlast it, and a job that they took down is still to be explained."""
        return self if self.unready else None


@lru_cache(maxsize=1024)
def _node(ready: tuple[str, ...]) -> Any:
    return NodeFacts(Condition(*map(intern, ready)))


class SchedulerFacts(CauseFacts):
    """Base for what a queue or a gang scheduler tells the job that waits for it. Subclasses add a tag and `read`.

    There are no causes once the job is let through. `ranks.HELD` puts one before those of its Pods.
    """

    holds: bool = False
    """The wait is a queue's, on purpose: the job is Suspended and never stuck."""

    def marks(self) -> Iterator[tuple[str, Rank]]:
        yield from super().marks()
        if self.holds:
            yield indexes.HELD, 0
