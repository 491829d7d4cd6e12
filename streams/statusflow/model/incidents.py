"""Incidents as `incidents`, the API and a webhook give them."""

from typing import Literal

from pydantic import AwareDatetime

from statusflow.model.coverage import Gap
from statusflow.model.messages import CloudEvent, Message, Snapshot


class Affected(Snapshot):
    """The record of an affected workload during the incident, with only its first cause and without details."""

    id: str
    """The id of the root in the API."""
    ended: AwareDatetime | None = None
    """When it recovered or was deleted. Null while it is still broken, and for a run that failed."""


class IncidentCause(Message):
    """The broken thing that the workloads of an incident have in common."""

    kind: str
    """`Node`, `Zone`, `NodePool`, `Registry`, `Image`, `Webhook`, `Scheduler`, `StorageClass`, `Sweep`, or the kind of
    an object, such as `ConfigMap` or `CronJob`. It is `Cluster` or `Pipeline` while statusflow gets no data."""
    namespace: str
    name: str


class Incident(Message):
    """The workloads that one cause broke, or one workload that is Degraded, Failed, stuck or flapping."""

    id: str
    """The id that `statusflow incidents ID` and the API take. It stays valid if the cause changes. An incident can get
    several ids, and each leads to the whole incident."""
    title: str
    severity: Literal["critical", "warning", "info"]
    """Critical while something that should serve does not. Only an annotation makes it info."""
    since: AwareDatetime
    ended: AwareDatetime | None = None
    """When its last workload recovered or failed. Null while any can still recover."""
    cluster: str
    """Empty if the pipeline has stopped."""
    cause: IncidentCause | None = None
    """Null for an incident of one workload, for a summary, and for workloads that go on flapping after their cause."""
    node: str | None
    """The lost Node, if one Node is the cause."""
    teams: list[str]
    total: int
    """How many workloads it has affected. Nodes are counted only if it has affected nothing else."""
    roots: list[Affected]
    """The affected workloads, with the worst first. A notification holds the first 10."""


class ListedIncident(Incident):
    """An incident that is open now."""

    held: bool
    """True while the incident is younger than the `hold` setting, so it may end without a notification."""
    expired: bool
    """True if only failures are left, and they are over or older than `failure_lasts`. The incident is then listed
    last, for as long as the failed objects exist."""
    silenced_until: AwareDatetime | None = None
    """Annotations silence all of its workloads, so nobody is notified before this time."""


class PastIncident(Incident):
    """An incident as the history has it. Its severity is the worst that it had, and `roots` holds the first 10."""

    gpu_hours_lost: float | None
    """The GPU-hours that were lost, as the report counts them. Null if no history has the incident."""


class StoryLine(Message):
    time: AwareDatetime
    step: Literal["change", "failure", "edit", "recovery"]
    """A change came before the failure and may explain it. An edit was made during the incident."""
    text: str
    root: str | None
    """The id of the root that it is about."""


class StoryWorkload(Message):
    root: str | None
    title: str
    team: str | None
    since: AwareDatetime
    ended: AwareDatetime | None
    outcome: Literal["open", "recovered", "failed", "suspended", "deleted"]
    reason: str
    """The reason of its first cause."""
    gpu_hours_lost: float | None


class IncidentStory(Message):
    """One incident, from the change before it to the recovery."""

    incident: PastIncident
    facts: dict[str, str]
    """Lines of text for people to read, by heading. Do not parse the lines or the headings."""
    timeline: list[StoryLine]
    workloads: list[StoryWorkload]
    """The first 500 workloads that it affected, or its Nodes if it affected no workload."""
    gaps: list[Gap]
    """The gaps of the history while it lasted."""


class NotificationData(Message):
    incident: Incident
    """If several teams share the cause, this is one team's share of the incident."""
    link: str | None
    """A link to the status page, if its address is set."""
    resolution: Literal["recovered", "deleted", "expired", "silenced", "merged"] | None
    """Why the incident was resolved, if it was. A failed run cannot recover, so its incident expires."""
    unopened: bool = False
    """True on a resolution whose opening may not have been sent, because a summary replaced it or it was outdated."""


class Notification(CloudEvent):
    """The body that statusflow posts to a webhook. Notifications with the same `subject` arrive in order."""

    source: str
    """`/statusflow/notify`."""
    subject: str
    """An opaque key. It is the same from the opening of an incident, or of a team's share, to its resolution."""
    type: Literal[
        "io.statusflow.incident.opened",
        "io.statusflow.incident.updated",
        "io.statusflow.incident.resolved",
        "io.statusflow.incident.summary",
    ]
    """A summary stands for the incidents beyond the rate limit, or for those that were open at the first start."""
    data: NotificationData
