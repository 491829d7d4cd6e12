"""What Pods and ReplicaSets, which any root can have, tell it."""

from collections.abc import Iterator
from sys import intern
from typing import Self

from statusflow.envelopes.events import WatchEvent
from statusflow.envelopes.lenient import Fields, Reader
from statusflow.resolvers.base import ChildFacts
from statusflow.resolvers.conditions import Condition, find
from statusflow.resolvers.findings import Finding, diagnose
from statusflow.resolvers.pods import Pod, read_pod

BROKEN = "broken"
CAUSES = "causes"
LAST_CAUSES = "last causes"
REPLICA_FAILURE = "replica failure"
HELD = "held"


class PodFacts(ChildFacts, tag="pod"):
    phase: str = ""
    broken: bool = False
    leaving: bool = False
    causes: tuple[Finding, ...] = ()
    kept: tuple[Finding, ...] = ()
    """The causes that a leaving Pod had before it stopped showing any."""

    def __post_init__(self) -> None:
        self.phase = intern(self.phase)  # a table holds Pods by the hundred thousand

    @classmethod
    def read(cls, event: WatchEvent) -> Self:
        return cls.of(read_pod(event))

    @classmethod
    def of(cls, pod: Pod) -> Self:
        broken, causes = diagnose(pod)
        return cls(pod.status.phase, broken, pod.leaving, causes)

    @property
    def last_causes(self) -> tuple[Finding, ...]:
        return self.causes or self.kept

    def marks(self) -> Iterator[tuple[str, int]]:
        if self.broken:
            yield BROKEN, 0
        if last := self.last_causes:
            rank = min(finding.rank for finding in last)
            yield LAST_CAUSES, rank
            if self.causes:
                yield CAUSES, rank

    def following(self, earlier: Self) -> Self:
        if self.leaving and not self.causes:
            self.kept = earlier.last_causes
        return self

    def remains(self) -> Self | None:
        return type(self)(kept=self.last_causes) if self.last_causes else None


class AuxiliaryPodFacts(PodFacts, tag="auxiliary pod"):
    """Of a router, a transformer or the like. Its being ready does not show that the root can serve."""


class SchedulerFacts(ChildFacts):
    """Base for what a queue or a gang scheduler tells the job that waits for it. Subclasses add a tag and `read`."""

    causes: tuple[Finding, ...] = ()
    """Empty once the job is let through. Rank 0 puts one before those of the Pods that it holds up."""
    holds: bool = False
    """The wait is a queue's, on purpose: the job is Suspended and never stuck."""

    @property
    def last_causes(self) -> tuple[Finding, ...]:
        return self.causes

    def marks(self) -> Iterator[tuple[str, int]]:
        if self.causes:
            yield CAUSES, 0
        if self.holds:
            yield HELD, 0


class _Conditions(Fields):
    conditions: list[Condition] = []


_conditions = Reader(_Conditions)


class ReplicaSetFacts(ChildFacts, tag="replicaset"):
    """Only a ReplicaSet can tell of a quota: no Pod exists to do so."""

    causes: tuple[Finding, ...] = ()

    @classmethod
    def read(cls, event: WatchEvent) -> Self:
        failure = find(_conditions(event.status).conditions, "ReplicaFailure", "True")
        return cls((Finding(0, failure.reason or failure.type, failure.message),) if failure else ())

    @property
    def last_causes(self) -> tuple[Finding, ...]:
        return self.causes

    def marks(self) -> Iterator[tuple[str, int]]:
        if self.causes:
            yield from ((CAUSES, 0), (LAST_CAUSES, 0), (REPLICA_FAILURE, 0))
