"""What a Pod tells each root above it."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from sys import intern
from typing import Any, ClassVar, Self

from msgspec import structs

from statusflow.ingest.events import WatchEvent
from statusflow.kinds.children import indexes, pod_joins, pod_states
from statusflow.kinds.children.findings import Finding, diagnose, last_crash
from statusflow.kinds.children.pod_fields import FINISHED, Pod, read_pod
from statusflow.kinds.children.pod_states import Deletion, Lingering, Unready
from statusflow.kinds.conditions import find
from statusflow.kinds.resolver import ChildFacts, Rank, Used, WarningFacts


class PodFacts(ChildFacts, tag="pod", omit_defaults=True):
    phase: str = ""
    broken: bool = False
    leaving: bool = False
    causes: tuple[Finding, ...] = ()
    kept: tuple[Finding, ...] = ()
    """The causes that a leaving Pod had before it stopped showing any."""
    node: str = ""
    ready: bool | None = None
    """None once it is deleted, and in what release 0.1 stored."""
    grace: int = 30
    gpus: int = 0
    belongs_to_node: bool = False
    """It is a DaemonSet's or a static Pod, which comes and goes with its Node."""
    unready: Unready | None = None
    """None for a finished Pod too."""
    crash: Finding | None = None
    deletion: Deletion | None = None
    """None for a finished Pod too."""
    lingering: Lingering | None = None
    is_drained: bool = False
    """It was evicted on request, through the API."""

    # These are set by `joined`, and never stored.
    warnings: tuple[Finding, ...] = ()
    """The time of each is the start of the state that it explains."""
    lost_at: float | None = None
    """When it went down with its Node, while still at work."""
    is_excused: bool = False

    rises: ClassVar[bool] = True
    serves: ClassVar[bool] = True

    @classmethod
    def read(cls, event: WatchEvent) -> Self:
        return cls.of(read_pod(event))

    @classmethod
    def of(cls, pod: Pod) -> Self:
        spec, status, ready = pod.spec, pod.status, pod_states.is_ready(pod)
        broken, causes = diagnose(pod)
        facts = cls(status.phase, broken, pod.leaving, causes, (), spec.node_name, ready)
        facts.grace = spec.termination_grace_period_seconds
        controller = pod.metadata.controller
        facts.belongs_to_node = controller is not None and controller.kind in ("DaemonSet", "Node")
        if causes and (disruption := find(status.conditions, "DisruptionTarget", "True")):
            facts.is_drained = disruption.reason == "EvictionByEvictionAPI"
        if status.phase not in FINISHED:
            facts.gpus, facts.crash = pod_states.gpus_held(pod), last_crash(pod)
            if pod.leaving:
                facts.deletion = pod_states.deletion(pod)
            if not ready:
                facts.unready = pod_states.unready(pod)
            if not spec.always_restarts:
                facts.lingering = pod_states.lingering(pod)
        return facts

    @property
    def is_unfinished(self) -> bool:
        return self.ready is not None and self.phase not in FINISHED

    @property
    def is_serving(self) -> bool:
        return bool(self.ready) and not self.leaving and self.lost_at is None

    @property
    def last_causes(self) -> tuple[Finding, ...]:
        return self.causes or self.kept

    @property
    def last_crash(self) -> Finding | None:
        """A clean exit is a crash only if a probe forced it."""
        return self.crash if self.crash and (self.crash.exit_code or self.crash.probe) else None

    def marks(self) -> Iterator[tuple[str, Rank]]:
        if self.broken:
            yield indexes.BROKEN, 0
        if last := self.last_causes:
            yield from self._marks_of_causes(last)
        elif self.unready and not (self.warnings or self.leaving or self.is_excused):
            yield indexes.UNEXPLAINED, 0
        for warning in self.warnings:
            yield indexes.WARNINGS, warning.time or 0
        if self.deletion:
            yield indexes.TERMINATING, self.deletion.deadline
        if self.lingering:
            yield indexes.LINGERING_FAILED if self.causes else indexes.LINGERING, self.lingering.since
        if self.lost_at is not None:
            yield indexes.LOST, -self.lost_at

    def _marks_of_causes(self, last: tuple[Finding, ...]) -> Iterator[tuple[str, Rank]]:
        rank = min(finding.rank for finding in last)
        endings = [(finding.ended_at, finding.rank) for finding in last if finding.ended_at]
        yield indexes.LAST_CAUSES, rank
        if not self.causes:
            yield from ((indexes.PAST_FAILURES, ending) for ending in endings)
            return
        yield indexes.CAUSES, rank
        if endings:
            yield indexes.FAILURES, min(endings)

    def tallies(self) -> Iterator[tuple[str, int]]:
        if last := self.last_causes:
            yield indexes.CAUSE_COUNT if self.causes else indexes.PAST_CAUSE_COUNT, len(last)
        if self.gpus:
            yield indexes.GPUS, self.gpus
        if self.is_excused:
            yield indexes.EXCUSED_PODS, 1
        if self.leaving or not self.is_unfinished:
            return
        yield indexes.PENDING_PODS if self.phase in ("Pending", "") else indexes.STARTED_PODS, 1
        if self.lost_at is not None:
            yield indexes.UNEVICTED_PODS, 1
        if self.serves and self.is_serving:
            yield indexes.READY_PODS, 1
        elif self.serves and self.unready and self.unready.has_served:
            yield indexes.FALLEN_PODS, 1

    def following(self, earlier: Self, time: float) -> Self:
        if self.leaving:
            self.kept, self.crash = () if self.causes else earlier.last_causes, earlier.crash
        if self.unready and earlier.ready is not None:
            # What was seen counts for more than what its times and restarts suggest.
            seen = earlier.unready or Unready(None, has_served=earlier.ready)
            self.unready = structs.replace(
                self.unready, has_served=seen.has_served, may_have_served=seen.may_have_served
            )
        return self

    def joined(self, warnings: Sequence[WarningFacts], used: Sequence[Used]) -> Self:
        return pod_joins.joined(self, warnings, used)

    def shared(self) -> Self:
        """Most Pods are just ready, and those on one Node say the same."""
        if self.ready and not self.leaving and type(self) is PodFacts:
            usual: Self = _ready_pod(self.node, self.grace, self.gpus, self.belongs_to_node)
            if usual == self:
                return usual
        self.phase, self.node = intern(self.phase), intern(self.node)
        return self

    def remains(self) -> Self | None:
        if not (self.last_causes or self.crash):
            return None
        remains = type(self)(kept=self.last_causes, node=self.node, grace=self.grace)
        remains.crash, remains.is_drained = self.crash, self.is_drained
        return remains


@lru_cache(maxsize=16384)
def _ready_pod(node: str, grace: int, gpus: int, belongs_to_node: bool) -> Any:
    return PodFacts("Running", node=node, ready=True, grace=grace, gpus=gpus, belongs_to_node=belongs_to_node)


class AuxiliaryPodFacts(PodFacts, tag="auxiliary pod"):
    """Of a router, a transformer or the like. Its being ready does not show that the root can serve."""

    serves: ClassVar[bool] = False
