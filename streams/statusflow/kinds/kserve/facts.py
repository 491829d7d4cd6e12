"""The fields that are read from an InferenceService, and from the children that KServe creates for it."""

from typing import Self

import msgspec

from statusflow.ingest.events import WatchEvent
from statusflow.ingest.fields.lenient import Fields, Int, Reader
from statusflow.kinds.activity import Activity
from statusflow.kinds.children.facts import ChildFacts
from statusflow.kinds.children.indexes import index_where
from statusflow.kinds.conditions import Condition, find
from statusflow.kinds.declaration import Reads
from statusflow.kinds.kubernetes import workloads

COMPONENTS = ("predictor", "transformer", "explainer")
DEADLINE_EXCEEDED = "ProgressDeadlineExceeded"


class Address(Fields):
    url: str = ""


class Traffic(Fields):
    revision_name: str = ""
    percent: Int | None = None
    latest_revision: bool = False
    tag: str = ""


class Component(Fields):
    latest_ready_revision: str = ""
    latest_created_revision: str = ""
    latest_rolledout_revision: str = ""
    previous_rolledout_revision: str = ""
    traffic: list[Traffic] = []
    url: str = ""
    address: Address | None = None


class ModelStates(Fields):
    active_model_state: str = ""
    target_model_state: str = ""


class FailureInfo(Fields):
    reason: str = ""
    message: str = ""


class ModelStatus(Fields):
    transition_status: str | None = None
    states: ModelStates = msgspec.field(default_factory=ModelStates)
    last_failure_info: FailureInfo | None = None


class Status(Fields):
    conditions: list[Condition] | None = None  # a missing list and an empty one are judged differently
    components: dict[str, Component] = {}
    model_status: ModelStatus | None = None
    url: str = ""
    address: Address = msgspec.field(default_factory=Address)

    @property
    def transition(self) -> str | None:
        return self.model_status.transition_status if self.model_status else None


class InferenceService(msgspec.Struct, array_like=True, gc=False):
    status: Status
    specified: list[str]
    """The components in its spec. A removed component's Knative Service can linger."""
    scales_to_zero: bool
    terminating: bool

    @property
    def is_idle(self) -> bool:
        """The model was loaded, and the service has since scaled to zero."""
        model = self.status.model_status
        states = (model.states.active_model_state, model.states.target_model_state) if model else None
        return self.scales_to_zero and states == ("Loaded", "Pending")


class KnativeStatus(Fields):
    conditions: list[Condition] = []
    latest_ready_revision_name: str = ""
    latest_created_revision_name: str = ""
    traffic: list[Traffic] = []
    url: str = ""
    address: Address | None = None


class KnativeFacts(ChildFacts, tag="knative"):
    component: str
    status: KnativeStatus

    @classmethod
    def read(cls, event: WatchEvent) -> Self:
        status = _knative_status(event.status)
        status.conditions = _complete(status.conditions)
        return cls(event.metadata.labels["component"], status)


class DeploymentFacts(ChildFacts, tag="deployment"):
    old_replicas_remain: bool
    missed_deadline: str | None = None
    """The message of the ProgressDeadlineExceeded condition, which KServe does not copy to the InferenceService."""

    @classmethod
    def read(cls, event: WatchEvent) -> Self:
        status = workloads.read_status(event.status)
        progress = find(status.conditions, "Progressing", "False")
        missed = progress.message if progress and progress.reason == DEADLINE_EXCEEDED else None
        return cls(status.replicas > status.updated_replicas, missed)


KNATIVE = index_where(KnativeFacts, lambda facts: True)
ROLLING = index_where(DeploymentFacts, lambda facts: facts.old_replicas_remain)
LATE = index_where(DeploymentFacts, lambda facts: facts.missed_deadline is not None)


class _ComponentSpec(Fields):
    min_replicas: Int | None = None


class _Spec(Fields):
    predictor: _ComponentSpec | None = None
    transformer: _ComponentSpec | None = None
    explainer: _ComponentSpec | None = None


_spec = Reader(_Spec)
_status = Reader(Status)
_knative_status = Reader(KnativeStatus)
READS = Reads(spec=[_Spec], status=[Status])
KNATIVE_READS = Reads(status=[KnativeStatus])


def _complete(conditions: list[Condition]) -> list[Condition]:
    return [condition for condition in conditions if condition.type and condition.status]


def read(event: WatchEvent) -> InferenceService:
    spec, status = _spec(event.spec), _status(event.status)
    if status.conditions:
        status.conditions = _complete(status.conditions)
    return InferenceService(
        status=status,
        specified=[name for name in COMPONENTS if getattr(spec, name)],
        scales_to_zero=spec.predictor is not None and spec.predictor.min_replicas == 0,
        terminating=bool(event.metadata.deletion_timestamp),
    )


def activity(event: WatchEvent) -> Activity:
    """`Ready` is only a hint.

    It can be False while an old revision still serves, and it stays True when a Pod fails.
    """
    service = read(event)
    ready = find(service.status.conditions or [], "Ready", "True", "False")
    serving = ready.status == "True" if ready else None
    # Every request passes through the transformer, and `Ready` does not depend on it.
    front = find(service.status.conditions or [], "TransformerReady", "True") is not None
    return Activity(
        wants_to_serve=not (service.is_idle and serving),
        serving=serving,
        pods_decide=True,
        front_serving=front if "transformer" in service.specified else None,
    )
