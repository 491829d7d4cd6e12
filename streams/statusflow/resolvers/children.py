"""What a row keeps of the children that any root can have: Pods and ReplicaSets."""

from collections.abc import Iterator
from typing import Self

from msgspec import structs

from statusflow.envelopes.events import WatchEvent
from statusflow.resolvers import kubeflow
from statusflow.resolvers.base import ChildFacts
from statusflow.resolvers.core import workloads
from statusflow.resolvers.diagnosis import Finding, diagnose
from statusflow.resolvers.pods import Pod

BROKEN = "broken"
CAUSES = "causes"
LAST_CAUSES = "last causes"
KEPT_CAUSES = "causes of a deleted pod"


class PodFacts(ChildFacts, tag="pod"):
    phase: str = ""
    broken: bool = False
    leaving: bool = False
    causes: tuple[Finding, ...] = ()
    kept: tuple[Finding, ...] = ()
    """The causes that a leaving Pod had before it stopped showing any."""
    training: kubeflow.TrainingPod | None = None
    gone: bool = False

    @property
    def last_causes(self) -> tuple[Finding, ...]:
        return self.causes or self.kept

    def marks(self) -> Iterator[tuple[str, int]]:
        if self.broken:
            yield BROKEN, 0
        if last := self.last_causes:
            rank = min(finding.rank for finding in last)
            yield LAST_CAUSES, rank
            if self.gone:
                yield KEPT_CAUSES, rank
            elif self.causes:
                yield CAUSES, rank
        if self.training:
            yield from self.training.marks()

    def following(self, earlier: Self) -> Self:
        if self.leaving and not self.causes:
            self.kept = earlier.last_causes
        if self.training and earlier.training:
            self.training.failure = self.training.failure or earlier.training.failure
        return self

    def remains(self) -> Self | None:
        failure = self.training and self.training.failure
        if not (self.last_causes or failure):
            return None
        training = kubeflow.TrainingPod(failure=failure) if failure else None
        return type(self)(kept=self.last_causes, training=training, gone=True)

    def without_causes(self) -> Self | None:
        return structs.replace(self, kept=()).remains()


def pod_facts(event: WatchEvent, pod: Pod) -> PodFacts:
    broken, causes = diagnose(pod)
    if pod.status.phase == "Failed" and not pod.leaving:
        # A Kubeflow job can say Running for hours beside its failed Pod.
        controller = event.metadata.controller
        broken = controller is not None and controller.group_kind in kubeflow.KINDS
    return PodFacts(pod.status.phase, broken, pod.leaving, causes)


class ReplicaSetFacts(ChildFacts, tag="replicaset"):
    """Only a ReplicaSet can tell of a quota: no Pod exists to do so."""

    causes: tuple[Finding, ...] = ()

    @property
    def last_causes(self) -> tuple[Finding, ...]:
        return self.causes

    def marks(self) -> Iterator[tuple[str, int]]:
        if self.causes:
            yield from ((CAUSES, 0), (LAST_CAUSES, 0), (workloads.REPLICA_FAILURE, 0))


def replica_set_facts(event: WatchEvent) -> ReplicaSetFacts:
    failure = workloads.replica_failure(event)
    return ReplicaSetFacts((Finding(0, failure.reason, failure.message),) if failure else ())
