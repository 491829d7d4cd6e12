# Written by ./dev schemas from the message models. The structs are shown as frozen, because they are shared.
from typing import Any, Literal

import msgspec

from statusflow.model.health import Health

CLOUD_EVENTS: dict[str, tuple[Any, Any]]
STRUCTS: dict[str, type[msgspec.Struct]]

class Cause(msgspec.Struct, frozen=True):
    kind: str
    name: str
    reason: str
    message: str
    container: str | None = ...
    node: str | None = ...
    time: str | None = ...
    exit_code: int | None = ...
    code: str | None = ...
    subject: CauseSubject | None = ...
    revision: str | None = ...
    log: str | None = ...
    gone: bool = ...
    signature: str | None = ...
    exception: str | None = ...
    fault: str | None = ...
    hint: str | None = ...
    change: SpecChange | None = ...

class CauseSubject(msgspec.Struct, frozen=True):
    kind: str
    name: str
    pool: str | None = ...
    zone: str | None = ...
    storage_class: str | None = ...

class FieldChange(msgspec.Struct, frozen=True, kw_only=True):
    field: str
    path: str
    old: str | None
    new: str | None

class SpecChange(msgspec.Struct, frozen=True, kw_only=True):
    time: str
    generation: int | None
    changes: list[FieldChange]

class Owner(msgspec.Struct, frozen=True, kw_only=True):
    kind: str
    name: str

class Top(msgspec.Struct, frozen=True, kw_only=True):
    group: str
    kind: str
    name: str
    uid: str

class Muting(msgspec.Struct, frozen=True, kw_only=True):
    until: str | None
    severity: Literal["warning", "info"] | None
    problem: str | None

class Resource(msgspec.Struct, frozen=True, kw_only=True):
    cluster: str
    group: str
    kind: str
    namespace: str
    name: str
    uid: str
    created: str | None
    owner: Owner | None
    labels: dict[str, str]
    part_of: Top | None = ...
    generate_name: str | None = ...
    muting: Muting | None = ...

class EpisodeOrigin(msgspec.Struct, frozen=True, kw_only=True):
    subject: CauseSubject
    code: str
    began: str
    ended: str | None

class Episode(msgspec.Struct, frozen=True, kw_only=True):
    began: str
    ended: str | None
    cause: Cause | None
    origin: EpisodeOrigin | None = ...

class State(msgspec.Struct, frozen=True, kw_only=True):
    status: str
    health: Health
    reason: str

class Snapshot(msgspec.Struct, frozen=True, kw_only=True):
    resource: Resource
    status: str
    health: Health
    reason: str
    message: str
    causes: list[Cause]
    details: dict[str, Any]
    stuck: bool
    flapping: bool
    truncated: bool
    first_seen: str
    since: str
    updated: str
    sequence: int
    version: int
    available: bool | None = ...
    health_since: str | None = ...
    causes_total: int | None = ...
    chain: list[Owner] = ...
    generation: int | None = ...
    observed_generation: int | None = ...
    last_change: SpecChange | None = ...
    gpus: int | None = ...
    episode: Episode | None = ...
    unlisted_causes: dict[str, dict[str, str]] | None = ...
    recent_crash: Cause | None = ...

class EventData(Snapshot, frozen=True, kw_only=True):
    initial: bool

class ChangedData(EventData, frozen=True, kw_only=True):
    previous: State | None
    seconds_in_previous: float | None
    recovered: bool

class CloudEvent(msgspec.Struct, frozen=True, kw_only=True):
    specversion: Literal["1.0"]
    id: str
    source: str
    type: str
    subject: str
    time: str
    datacontenttype: Literal["application/json"]

class StatusChanged(CloudEvent, frozen=True, kw_only=True):
    type: Literal["io.statusflow.status.changed"]
    data: ChangedData

class MilestoneData(EventData, frozen=True, kw_only=True):
    component: str
    milestone: str
    revision: str
    percent: int

class RolloutMilestone(CloudEvent, frozen=True, kw_only=True):
    type: Literal["io.statusflow.rollout.milestone"]
    data: MilestoneData

class StuckData(EventData, frozen=True, kw_only=True):
    seconds: float

class StatusStuck(CloudEvent, frozen=True, kw_only=True):
    type: Literal["io.statusflow.status.stuck"]
    data: StuckData

class FlappingData(EventData, frozen=True, kw_only=True):
    count: int

class StatusFlapping(CloudEvent, frozen=True, kw_only=True):
    type: Literal["io.statusflow.status.flapping"]
    data: FlappingData

class SpecChangedData(EventData, frozen=True, kw_only=True):
    changes: list[FieldChange]

class SpecChanged(CloudEvent, frozen=True, kw_only=True):
    type: Literal["io.statusflow.spec.changed"]
    data: SpecChangedData

class ContainerFailedData(EventData, frozen=True, kw_only=True):
    cause: Cause

class ContainerFailed(CloudEvent, frozen=True, kw_only=True):
    type: Literal["io.statusflow.container.failed"]
    data: ContainerFailedData

class Target(msgspec.Struct, frozen=True, kw_only=True):
    kind: str
    namespace: str
    name: str

class ActionData(msgspec.Struct, frozen=True, kw_only=True):
    resource: Resource
    action: str
    target: Target
    round: int
    annotation: str | None = ...
    phase: str | None = ...
    condition_type: str | None = ...
    reason: str | None = ...

class ActionRequested(CloudEvent, frozen=True, kw_only=True):
    type: Literal["io.statusflow.action.requested"]
    data: ActionData

class HistoryEntry(State, frozen=True, kw_only=True):
    time: str
    cause: Cause | None = ...
    crash: bool = ...

class Record(Snapshot, frozen=True, kw_only=True):
    history: list[HistoryEntry]

class Count(msgspec.Struct, frozen=True, kw_only=True):
    cluster: str
    group: str
    kind: str
    health: Health
    status: str
    roots: int
    stuck: int

class Metrics(msgspec.Struct, frozen=True, kw_only=True):
    time: str
    partition: int
    partitions: int
    counts: list[Count]

class Watches(msgspec.Struct, frozen=True, kw_only=True):
    namespaces: list[str] = ...
    selector: str = ...
    current: list[str] = ...
    behind: list[str] = ...

class Freshness(msgspec.Struct, frozen=True, kw_only=True):
    cluster: str | None
    heard: str
    watching_since: str | None = ...
    problem: str | None = ...
    watches: list[Watches] | None = ...

class DeadLetter(msgspec.Struct, frozen=True, kw_only=True):
    topic: str
    partition: int
    offset: int
    time: str
    reason: str
    message: str

class IncidentCause(msgspec.Struct, frozen=True, kw_only=True):
    kind: str
    namespace: str
    name: str

class Affected(Snapshot, frozen=True, kw_only=True):
    id: str
    ended: str | None = ...

class Incident(msgspec.Struct, frozen=True, kw_only=True):
    id: str
    title: str
    severity: Literal["critical", "warning", "info"]
    since: str
    ended: str | None = ...
    cluster: str
    cause: IncidentCause | None = ...
    node: str | None
    teams: list[str]
    total: int
    roots: list[Affected]

class ListedIncident(Incident, frozen=True, kw_only=True):
    held: bool
    expired: bool
    silenced_until: str | None = ...

class PastIncident(Incident, frozen=True, kw_only=True):
    gpu_hours_lost: float | None

class StoryLine(msgspec.Struct, frozen=True, kw_only=True):
    time: str
    step: Literal["change", "failure", "edit", "recovery"]
    text: str
    root: str | None

class StoryWorkload(msgspec.Struct, frozen=True, kw_only=True):
    root: str | None
    title: str
    team: str | None
    since: str
    ended: str | None
    outcome: Literal["open", "recovered", "failed", "suspended", "deleted"]
    reason: str
    gpu_hours_lost: float | None

class Gap(msgspec.Struct, frozen=True, kw_only=True):
    since: str
    until: str
    cluster: str | None
    reason: str

class IncidentStory(msgspec.Struct, frozen=True, kw_only=True):
    incident: PastIncident
    facts: dict[str, str]
    timeline: list[StoryLine]
    workloads: list[StoryWorkload]
    gaps: list[Gap]

class Coverage(msgspec.Struct, frozen=True, kw_only=True):
    since: str | None
    until: str | None
    gaps: list[Gap]
