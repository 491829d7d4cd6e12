"""Every message that statusflow publishes, defined once. `schemas/` and the structs in `wire` are derived from these.

Fields are published in the order in which they stand here.
"""

from typing import Annotated, Any, Literal

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field

from statusflow.model import event_types
from statusflow.model.health import Health


class Message(BaseModel):
    # Readers ignore unknown fields, so that a later release can add some.
    model_config = ConfigDict(frozen=True, extra="ignore", use_attribute_docstrings=True, defer_build=True)


class Owner(Message):
    """The controller of a root."""

    kind: str
    name: str


class Resource(Message):
    """What a record is about."""

    cluster: str
    group: str
    """The API group; empty for the core group."""
    kind: str
    namespace: str
    """Empty for a cluster-scoped root."""
    name: str
    uid: str
    created: AwareDatetime | None
    owner: Owner | None
    labels: dict[str, str]
    """Only those that the `labels` setting names."""


class Cause(Message):
    """A child that explains why its root is not well."""

    kind: str
    name: str
    reason: str
    message: str
    container: str | None = None
    """Present when one container is to blame."""


class State(Message):
    """A status, with its health and reason."""

    status: str
    """The word of the root's own system."""
    health: Health
    reason: str


class HistoryEntry(State):
    """One announced change."""

    time: AwareDatetime


class Snapshot(Message):
    """All that is known about a root at one moment."""

    resource: Resource
    status: str
    """The word of the root's own system."""
    health: Health
    reason: str
    message: str
    causes: list[Cause]
    """At most 10, the most telling first."""
    details: dict[str, Any]
    """Depends on the kind."""
    stuck: bool
    flapping: bool
    truncated: bool
    """A limit was reached, so causes, details or labels may be missing."""
    first_seen: AwareDatetime
    since: AwareDatetime
    """When status or health last changed. For an initial status: at least since."""
    updated: AwareDatetime
    """When the record last changed."""
    sequence: int = Field(ge=1)
    """Counts this uid's events from 1, without gaps."""
    version: int = Field(ge=1)
    """Counts changes of the record."""


class Record(Snapshot):
    """The value in the `current` topic."""

    history: list[HistoryEntry]
    """The last 10 changes, oldest first."""


class EventData(Snapshot):
    """What every event in the `changes` topic carries."""

    initial: bool
    """Inventory rather than news: the root existed long before statusflow first saw it."""


class ChangedData(EventData):
    previous: State | None
    """What the last `status.changed` event said; null at first sight."""
    seconds_in_previous: float | None
    """How long the previous status and health had lasted."""
    recovered: bool
    """Healthy or Succeeded, and Degraded since it last was."""


class MilestoneData(EventData):
    component: str
    milestone: str
    """CanaryStarted, CanaryShifted, Promoted or RolledBack."""
    revision: str
    percent: int


class StuckData(EventData):
    seconds: float
    """How long the stay has lasted."""


class FlappingData(EventData):
    count: int
    """How often the root entered Degraded within the window."""


class CloudEvent(Message):
    """A structured CloudEvent 1.0."""

    specversion: Literal["1.0"]
    id: str
    """Opaque. A repeat has the same id."""
    source: str
    """`/statusflow/<cluster>`."""
    type: str
    subject: str
    """`cluster/group/kind/namespace/name`, percent-encoded. Also the record's key."""
    time: AwareDatetime
    datacontenttype: Literal["application/json"]


class StatusChanged(CloudEvent):
    """First sight of a root, or a change of its status, health or kinds of cause."""

    type: Literal["io.statusflow.status.changed"]
    data: ChangedData


class RolloutMilestone(CloudEvent):
    """A KServe canary started, shifted, was promoted or was rolled back."""

    type: Literal["io.statusflow.rollout.milestone"]
    data: MilestoneData


class StatusStuck(CloudEvent):
    """A root has been Degraded or Progressing for too long. Once per stay."""

    type: Literal["io.statusflow.status.stuck"]
    data: StuckData


class StatusFlapping(CloudEvent):
    """A root keeps entering Degraded. Once per episode."""

    type: Literal["io.statusflow.status.flapping"]
    data: FlappingData


Event = StatusChanged | RolloutMilestone | StatusStuck | StatusFlapping

EVENT_MODELS: dict[str, type[Event]] = {
    event_types.CHANGED: StatusChanged,
    event_types.MILESTONE: RolloutMilestone,
    event_types.STUCK: StatusStuck,
    event_types.FLAPPING: StatusFlapping,
}


class Target(Message):
    """The object that an action should be applied to."""

    kind: str
    namespace: str
    name: str


class ActionData(Message):
    resource: Resource
    action: str
    """`annotate_pod` or `fail_task_resource`."""
    target: Target
    round: int
    annotation: str | None = None
    """annotate_pod: the annotation to set to the current RFC 3339 time."""
    phase: str | None = None
    """fail_task_resource: the phase to set."""
    condition_type: str | None = None
    """fail_task_resource: the condition to set."""
    reason: str | None = None
    """fail_task_resource: that condition's reason."""


class ActionRequested(CloudEvent):
    """A write that a controller should make. statusflow itself never writes to a cluster."""

    type: Literal["io.statusflow.action.requested"]
    data: ActionData


class Count(Message):
    cluster: str
    group: str
    kind: str
    health: Health
    status: str
    roots: int
    stuck: int


class Metrics(Message):
    """The live roots of one table partition. Sum the latest message of each partition for the fleet."""

    time: AwareDatetime
    partition: int
    partitions: int
    counts: list[Count]


class DeadLetter(Message):
    """Where a rejected input record lies, and why. Never its bytes: objects hold secrets."""

    topic: str
    partition: int
    offset: int
    time: AwareDatetime
    reason: str
    message: str


class Envelope(Message):
    cluster: str | None = None
    time: Annotated[AwareDatetime | None, Field(description="When it happened; capped at when it was received.")] = None
    epoch: AwareDatetime | None = None
    """When the sender began its last full list. The event outranks all from before then, whatever its version."""


class KubernetesEvent(Envelope):
    """A line of a Kubernetes watch."""

    type: Literal["ADDED", "MODIFIED", "DELETED", "BOOKMARK", "ERROR"]
    object: dict[str, Any]


class CloudpodsEvent(Envelope):
    """A Cloudpods informer value, with the resource from its key."""

    resource: Literal["llms", "servers", "containers"]
    event_type: Literal["CREATE", "UPDATE", "DELETE"]
    object: dict[str, Any]
