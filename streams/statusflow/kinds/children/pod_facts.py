"""The facts that a Pod gives to each root above it."""

from collections.abc import Callable, Hashable
from functools import lru_cache
from sys import intern
from typing import Any, ClassVar, Self

from msgspec import structs

from statusflow.ingest.events import WatchEvent
from statusflow.kinds.children import pod_restarts, pod_states
from statusflow.kinds.children.evidence import Evidence
from statusflow.kinds.children.facts import ChildFacts
from statusflow.kinds.children.findings import Ending, Finding
from statusflow.kinds.children.pod_causes import diagnose, hook_error, keeping_pull_errors
from statusflow.kinds.children.pod_fields import FINISHED, Pod, read_pod
from statusflow.kinds.children.pod_restarts import Restarts
from statusflow.kinds.children.pod_states import Deletion, Lingering, Unready
from statusflow.kinds.conditions import find


class PodFacts(ChildFacts, tag="pod"):
    phase: str = ""
    broken: bool = False
    leaving: bool = False
    kept: tuple[Finding, ...] = ()
    """The causes that a leaving Pod had before it stopped showing any."""
    node: str = ""
    ready: bool | None = None
    """None after the Pod is deleted, and in facts that release 0.1 stored."""
    grace: int = 30
    gpus: int = 0
    belongs_to_node: bool = False
    """The Pod is a DaemonSet's Pod or a static Pod, so it comes and goes with its Node."""
    unready: Unready | None = None
    """None for a finished Pod too."""
    crash: Finding | None = None
    """The latest end of a container that is restarted in place."""
    restarts: Restarts | None = None
    hook_error: str = ""
    """Why the postStart hook of the crashed container failed. The kubelet says so only once, and no log has it."""
    deletion: Deletion | None = None
    """None for a finished Pod too."""
    lingering: Lingering | None = None
    is_drained: bool = False
    """The Pod was evicted through the API, or it has a negative priority and was preempted as intended."""

    revision: str = ""
    """The revision of the Pod's template. It is empty for a Pod that is ready and has never crashed."""

    # The rules' joins set these, and they are never stored.
    lost_at: float | None = None
    """When the Pod went down with its Node, if it had not finished by then."""
    is_excused: bool = False
    output: Evidence | None = None
    """How regularly the Pod writes to its log."""

    rises: ClassVar[bool] = True
    serves: ClassVar[bool] = True
    is_front: ClassVar[bool] = False

    @classmethod
    def read(cls, event: WatchEvent) -> Self:
        return cls.of(read_pod(event))

    @classmethod
    def of(cls, pod: Pod) -> Self:
        spec, status, ready = pod.spec, pod.status, pod_states.is_ready(pod)
        broken, causes = diagnose(pod)
        facts = cls(status.phase, broken, pod.leaving, (), spec.node_name, ready, causes=causes)
        facts.grace = spec.termination_grace_period_seconds
        controller = pod.metadata.controller
        facts.belongs_to_node = controller is not None and controller.kind in ("DaemonSet", "Node")
        if causes and (disruption := find(status.conditions, "DisruptionTarget", "True")):
            is_placeholder = spec.priority < 0 and disruption.reason == "PreemptionByScheduler"
            facts.is_drained = is_placeholder or disruption.reason == "EvictionByEvictionAPI"
        if status.phase not in FINISHED:
            facts.gpus = pod_states.gpus_held(pod)
            if pod.leaving:
                facts.deletion = pod_states.deletion(pod)
            else:
                facts.crash, facts.restarts = pod_restarts.read(pod)
            if not ready:
                facts.unready = pod_states.unready(pod)
            if not spec.always_restarts:
                facts.lingering = pod_states.lingering(pod)
        if facts.restarts or not ready:
            facts.revision = pod_states.revision(pod)
        return facts

    def amend(self, change: Callable[[Finding], Finding]) -> None:
        """Applies `change` to every finding in these facts. Only a join may call this."""
        self.causes, self.kept = tuple(map(change, self.causes)), tuple(map(change, self.kept))
        self.warnings, self.crash = tuple(map(change, self.warnings)), self.crash and change(self.crash)

    @property
    def is_unfinished(self) -> bool:
        return self.ready is not None and self.phase not in FINISHED

    @property
    def is_live(self) -> bool:
        """The Pod has not finished and is not being deleted."""
        return self.ready is not None and not self.leaving and self.phase not in FINISHED

    @property
    def is_serving(self) -> bool:
        return bool(self.ready) and not self.leaving and self.lost_at is None

    @property
    def last_causes(self) -> tuple[Finding, ...]:
        return self.causes or self.kept

    @property
    def last_crash(self) -> Finding | None:
        """The latest crash.

        A clean exit counts only if a probe forced it, and an exit that a reboot caused never counts.
        """
        crash = self.crash
        return crash if crash and crash.ending is Ending.FAILURE and (crash.exit_code or crash.was_killed) else None

    @property
    def has_looped(self) -> bool:
        return self.restarts is not None and self.restarts.is_loop and self.crash is not None and self.is_live

    def loops_at(self, time: float) -> bool:
        """Returns whether the Pod has looped, and by `time` had not run long enough to count as recovered."""
        proven_at = self.restarts.proven_at if self.restarts else None
        return self.has_looped and (proven_at is None or time < proven_at)

    @property
    def is_plain(self) -> bool:
        return not (self.parts or self.causes or self.kept or self.crash)

    @property
    def may_be_in_trouble(self) -> bool:
        """Includes a running but unready container, because only an Event can show whether its probe is failing."""
        return bool(self.causes or self.crash or (self.unready and self.unready.running))

    @property
    def is_ordinary(self) -> bool:
        if self.unready and (self.unready.may_have_served or (self.unready.has_served and not self.leaving)):
            return False
        has_findings = self.causes or self.kept or self.crash or self.warnings or self.broken or self.output
        return not (has_findings or self.parts or self.deletion or self.lingering or self.is_excused)

    @property
    def stage(self) -> Hashable:
        awaits_scheduler = self.unready and bool(self.unready.awaited_scheduler and self.unready.since)
        return type(self), self.phase, self.ready, self.leaving, self.gpus, awaits_scheduler

    def following(self, earlier: Self, time: float) -> Self:
        if self.leaving:
            self.kept, self.crash = () if self.causes else earlier._causes_at(time), earlier.crash
            if self.kept or self.crash:
                self.parts = earlier.parts  # the rules need the parts to explain those findings
        elif self.restarts and earlier.restarts:
            self.crash, self.restarts = pod_restarts.following(
                self.crash, self.restarts, earlier.crash, earlier.restarts
            )
        if self.crash:
            self.hook_error = hook_error(self.causes) or earlier.hook_error or hook_error(earlier.causes)
        if self.causes and earlier.causes:
            self.causes = keeping_pull_errors(self.causes, earlier.causes)
        if self.unready and earlier.ready is not None:
            # The readiness that was actually observed is more reliable than what the Pod's times and restarts suggest.
            seen = earlier.unready or Unready(None, has_served=earlier.ready)
            self.unready = structs.replace(
                self.unready, has_served=seen.has_served, may_have_served=seen.may_have_served
            )
        return self

    def _causes_at(self, time: float) -> tuple[Finding, ...]:
        """Returns the causes to keep for a Pod that is deleted at `time`.

        They include a crash that the Pod has not recovered from, because a Job's controller deletes a Pod just after
        its last restart, when the Pod looks healthy.
        """
        proven_at = self.restarts.proven_at if self.restarts else None
        if self.last_causes or not (self.last_crash and proven_at and time < proven_at):
            return self.last_causes
        return (self.last_crash,)

    def for_schedule(self) -> ChildFacts | None:
        endings = [finding for finding in self.last_causes if finding.ended_at]
        return RunFailure(min(endings, key=lambda finding: finding.rank), self.node) if endings else None

    def shared(self) -> Self:
        """Shares the facts of ready Pods. Most Pods are simply ready, and those on one Node have equal facts."""
        if self.ready and not self.leaving and type(self) is PodFacts:
            usual: Self = _ready_pod(self.node, self.grace, self.gpus, self.belongs_to_node)
            if usual == self:
                return usual
        self.phase, self.node, self.revision = intern(self.phase), intern(self.node), intern(self.revision)
        return self

    def remains(self) -> Self | None:
        if not (self.last_causes or self.crash):
            return None
        remains = type(self)(kept=self.last_causes, node=self.node, grace=self.grace, revision=self.revision)
        remains.crash, remains.is_drained = self.crash, self.is_drained
        remains.parts = self.parts
        return remains


@lru_cache(maxsize=16384)
def _ready_pod(node: str, grace: int, gpus: int, belongs_to_node: bool) -> Any:
    return PodFacts("Running", node=node, ready=True, grace=grace, gpus=gpus, belongs_to_node=belongs_to_node)


class RunFailure(ChildFacts, tag="run failure"):
    """The only facts that a CronJob gets about a Pod of one of its runs. They are not stored."""

    failure: Finding
    node: str = ""

    is_listed: ClassVar[bool] = False


class AuxiliaryPodFacts(PodFacts, tag="auxiliary pod"):
    """The facts of a router, an explainer or a similar Pod. Its readiness does not show that the root can serve."""

    serves: ClassVar[bool] = False


class FrontPodFacts(AuxiliaryPodFacts, tag="front pod"):
    """The facts of a Pod that every request passes through, such as a transformer.

    The root cannot serve without one.
    """

    is_front: ClassVar[bool] = True
