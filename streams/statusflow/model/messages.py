"""Every message that statusflow publishes, defined once. `schemas/` and the structs in `wire` are derived from these.

Fields are published in the order in which they are declared here.
"""

from typing import Annotated, Any, Literal

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field

from statusflow.model import event_types
from statusflow.model.health import Health


class Message(BaseModel):
    # Readers ignore unknown fields, so that a later release can add some.
    model_config = ConfigDict(frozen=True, extra="ignore", use_attribute_docstrings=True, defer_build=True)


class Owner(Message):
    """An object that controls another."""

    kind: str
    name: str


class Top(Message):
    """The highest object of a chain of owners: the workload that a person created. It is in the same namespace."""

    group: str
    kind: str
    name: str
    uid: str


class Muting(Message):
    """What the annotations of a root, its owners and its Namespace say about its incidents."""

    until: AwareDatetime | None
    """Nobody is notified of its incidents before this time."""
    severity: Literal["warning", "info"] | None
    """Its incidents are no more severe than this."""
    problem: str | None
    """Why an annotation is ignored."""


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
    """The labels that the `labels` setting names. A missing label is taken from its owners, or else its Namespace."""
    part_of: Top | None = None
    """Its highest owner. Null if it is at the top itself."""
    generate_name: str | None = None
    """Its `generateName`, unless a controller made it. The runs of a sweep share it."""
    muting: Muting | None = None
    """Null without such annotations."""


class CauseSubject(Message):
    """The thing that is broken. Many roots may share it."""

    kind: str
    """`Registry`, `Image`, `Webhook`, `Scheduler`, or the kind of an object, such as `Node` or `ConfigMap`."""
    name: str
    """If the object has a namespace, that is the root's namespace."""
    pool: str | None = None
    """Present for a Node whose labels name its pool."""
    zone: str | None = None
    """Present for a Node whose labels name its zone."""
    storage_class: str | None = None
    """Present for a claim that names one."""


class FieldChange(Message):
    """One field of a spec, before and after. A value is null where it was absent, or is not published."""

    field: str
    """Only `image`, `storage_uri`, `gpus` and `memory_limit` have values.

    It can also be any other field of a Pod template, such as `args`, or `env NAME` for a variable. `restart` is a
    rollout that was only asked for. `ConfigMap` and `Secret` stand for the data of one.
    """
    path: str
    """Its path in the spec, as in `template.spec.containers[server]`, or the name of a ConfigMap or a Secret."""
    old: str | None
    new: str | None


class SpecChange(Message):
    """What one edit changed."""

    time: AwareDatetime
    generation: int | None
    changes: list[FieldChange]

    def __hash__(self) -> int:
        """A cause can be kept in a set, with or without a change."""
        return hash((self.time, self.generation))


class Cause(Message):
    """Why a root is unhealthy. A cause names one of its children, or else the root itself."""

    kind: str
    name: str
    reason: str
    """The cluster's own word, where it has one."""
    message: str
    container: str | None = None
    """Present when one container is to blame."""
    node: str | None = None
    """Present for a Pod that was given a Node."""
    time: AwareDatetime | None = None
    """When it happened or began, by the cluster's clock. Present if the cluster reports a time."""
    exit_code: int | None = None
    """Present when a container exited."""
    code: str | None = None
    """The entry of statusflow's catalogue of reasons. Absent only in what releases before 0.3 wrote."""
    subject: CauseSubject | None = None
    """Present where the broken thing is not the child itself, and for a Node's own cause."""
    revision: str | None = None
    """Present for a Pod whose labels name the revision of its template."""
    log: str | None = None
    """Present if the container has a log that may tell more: `current` or `previous`."""
    gone: bool = False
    """True once the child has been deleted."""
    signature: str | None = None
    """Present if the container's log or termination message matches a known error: that signature's name."""
    exception: str | None = None
    """Present if the log names an exception: its type."""
    fault: str | None = None
    """Present with a signature: `workload` or `infrastructure`. Otherwise the catalogue says whose fault `code` is."""
    hint: str | None = None
    """Present where statusflow knows what kind of error it is: what to check or do."""
    change: SpecChange | None = None
    """Present on a first cause that a change may explain: an edit of the spec, or of a ConfigMap or a Secret."""


class EpisodeOrigin(Message):
    """The broken thing that began an episode. Episodes that share it at the same time are one incident."""

    subject: CauseSubject
    code: str
    """The `code` of the cause that named the subject."""
    began: AwareDatetime
    ended: AwareDatetime | None
    """When another cause took its place, if one has."""


class Episode(Message):
    """A period of trouble. It begins when the root is Degraded, Failed or stuck, and ends when it serves or runs."""

    began: AwareDatetime
    ended: AwareDatetime | None
    """Null while it goes on."""
    cause: Cause | None
    """The best cause that was seen during it."""
    origin: EpisodeOrigin | None = None
    """Null if it began with a cause that names no subject."""


class State(Message):
    """A status, with its health and reason."""

    status: str
    """The word of the root's own system."""
    health: Health
    reason: str


class HistoryEntry(State):
    """One announced change, or a crash that changed nothing."""

    time: AwareDatetime
    cause: Cause | None = None
    """The first cause at that time."""
    crash: bool = False
    """True for a `container.failed` event. `cause` is then the crash, and the state repeats the previous entry."""


class Snapshot(Message):
    """Everything that is known about a root at one moment."""

    resource: Resource
    status: str
    """The word of the root's own system."""
    health: Health
    reason: str
    message: str
    causes: list[Cause]
    """At most 10 causes, with the most useful one first."""
    details: dict[str, Any]
    """Further fields, which depend on the kind."""
    stuck: bool
    flapping: bool
    truncated: bool
    """A limit was reached, so causes, details or labels may be missing."""
    first_seen: AwareDatetime
    since: AwareDatetime
    """When status or health last changed. An initial status may be older than this."""
    updated: AwareDatetime
    """When the record last changed."""
    sequence: int = Field(ge=1)
    """Counts this uid's events from 1, without gaps."""
    version: int = Field(ge=1)
    """Counts changes of the record."""
    available: bool | None = None
    """Whether it can serve. Null for a job, and for a root that is Suspended, scaled to zero or has never been up."""
    health_since: AwareDatetime | None = None
    """When the health last changed. Null only in what release 0.1 wrote: use `since`."""
    causes_total: int | None = None
    """How many causes there are, listed or not. Null only in what release 0.1 wrote."""
    chain: list[Owner] = []
    """The objects between this root and its first cause, from the top down."""
    generation: int | None = None
    observed_generation: int | None = None
    """The generation that its controller has seen, if the controller reports that."""
    last_change: SpecChange | None = None
    """The last change of its spec that statusflow saw."""
    gpus: int | None = None
    """The number of GPUs that its running Pods hold. Null only in what release 0.1 wrote."""
    episode: Episode | None = None
    """Its present period of trouble, or else its last. Null if it has had none."""
    unlisted_causes: dict[str, dict[str, str]] | None = None
    """The Pods that do not fit into `causes`, grouped by `code`. Each Pod's name maps to its Node's, if it has one.

    It holds at most 500 Pods, and at most 32 KiB. Null if there are none.
    """
    recent_crash: Cause | None = None
    """The last crash of a container that is restarted in place, for an hour after it. Null at any other time."""


class Record(Snapshot):
    """The value in the `current` topic."""

    history: list[HistoryEntry]
    """The last 10 changes and crashes, oldest first."""


class EventData(Snapshot):
    """What every event in the `changes` topic carries."""

    initial: bool
    """True if this state already existed when statusflow first saw an old root. Do not page anyone for it."""


class ChangedData(EventData):
    previous: State | None
    """What the last `status.changed` event said; null at first sight."""
    seconds_in_previous: float | None
    """How long the previous status and health had lasted."""
    recovered: bool
    """True if the root is Healthy or Succeeded again after it was Degraded."""


class MilestoneData(EventData):
    component: str
    milestone: str
    """CanaryStarted, CanaryShifted, Promoted or RolledBack."""
    revision: str
    percent: int


class StuckData(EventData):
    seconds: float
    """How long the root has been in this state."""


class FlappingData(EventData):
    count: int
    """How often the root entered Degraded within the window."""


class SpecChangedData(EventData):
    changes: list[FieldChange]


class ContainerFailedData(EventData):
    cause: Cause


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
    """A root has been Degraded or Progressing for too long. It is sent once each time that this happens."""

    type: Literal["io.statusflow.status.stuck"]
    data: StuckData


class StatusFlapping(CloudEvent):
    """A root keeps entering Degraded. Once per episode."""

    type: Literal["io.statusflow.status.flapping"]
    data: FlappingData


class SpecChanged(CloudEvent):
    """A root's Pod template has changed, or its spec names another image, model, number of GPUs or memory limit."""

    type: Literal["io.statusflow.spec.changed"]
    data: SpecChangedData


class ContainerFailed(CloudEvent):
    """A container crashed and is restarted in place. At most one a minute for a root; its health is not changed."""

    type: Literal["io.statusflow.container.failed"]
    data: ContainerFailedData


Event = StatusChanged | RolloutMilestone | StatusStuck | StatusFlapping | SpecChanged | ContainerFailed

EVENT_MODELS: dict[str, type[Event]] = {
    event_types.CHANGED: StatusChanged,
    event_types.MILESTONE: RolloutMilestone,
    event_types.STUCK: StatusStuck,
    event_types.FLAPPING: StatusFlapping,
    event_types.SPEC_CHANGED: SpecChanged,
    event_types.CONTAINER_FAILED: ContainerFailed,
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


class Watches(Message):
    """The kinds that a heartbeat's sender watches in some namespaces. Each is written as KIND or KIND.GROUP."""

    namespaces: list[str] = []
    """Empty for the whole cluster."""
    selector: str = ""
    """The label selector that chooses the roots, if there is one."""
    current: list[str] = []
    """The kinds whose changes have all been sent."""
    behind: list[str] = []
    """The kinds that are still being listed, or whose watch fails."""


class Freshness(Message):
    """Everything that a cluster reported up to `heard` has been processed and published."""

    cluster: str | None
    """Null if the workers themselves say that they have finished all input that Kafka held at `heard`."""
    heard: AwareDatetime
    watching_since: AwareDatetime | None = None
    """The heartbeat's sender has watched without a break since this time."""
    problem: str | None = None
    """What the heartbeat's sender cannot watch now."""
    watches: list[Watches] | None = None
    """The namespaces and kinds that the heartbeat covers. Null means the whole cluster."""


class DeadLetter(Message):
    """Where a rejected input record is, and why it was rejected. Its content is left out, since it may be secret."""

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
    """When the sender began its last full list. The event replaces all earlier ones, whatever its version."""


class KubernetesEvent(Envelope):
    """A line of a Kubernetes watch."""

    type: Literal["ADDED", "MODIFIED", "DELETED", "BOOKMARK", "ERROR"]
    object: dict[str, Any]
    watching_since: AwareDatetime | None = None
    """In a BOOKMARK, which is a heartbeat, this says since when its sender has watched without a break."""
    problem: str | None = None
    """In a BOOKMARK, this says what its sender cannot watch now."""
    watches: list[Watches] | None = None
    """In a BOOKMARK, this says which namespaces and kinds it covers. Null means the whole cluster."""


class CloudpodsEvent(Envelope):
    """A Cloudpods informer value, with the resource from its key."""

    resource: Literal["llms", "servers", "containers"]
    event_type: Literal["CREATE", "UPDATE", "DELETE"]
    object: dict[str, Any]
