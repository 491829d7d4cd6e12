"""Incidents as `incidents`, the API and a webhook give them."""

from typing import Literal

from pydantic import AwareDatetime

from statusflow.model.messages import CloudEvent, Message, Snapshot


class Affected(Snapshot):
    """A top as it was in its trouble: its record, with only the first cause and without details."""

    id: str
    """As in the API."""


class Incident(Message):
    """One top that is Degraded, Failed, stuck or flapping, or all those that one lost Node took down."""

    id: str
    """Opaque. It stands for the top or the Node, and so outlasts a change of cause."""
    title: str
    severity: Literal["critical", "warning"]
    """A warning while all that it affects still serves, or is only stuck."""
    since: AwareDatetime
    cluster: str
    node: str | None
    """The lost Node. Null for an incident of one top."""
    teams: list[str]
    total: int
    """How many tops it affects. A lost Node itself is not counted."""
    roots: list[Affected]
    """Worst first. A notification holds the first 10."""


class ListedIncident(Incident):
    """An incident that is open now."""

    held: bool
    """It has not lasted for the hold, and may be a blip."""
    expired: bool
    """A failure that is older than `failure_lasts`. It is listed, last, for as long as its top exists."""


class NotificationData(Message):
    incident: Incident
    """Of a lost Node, one team's share."""
    link: str | None
    """To the status page, if its address is set."""
    resolution: Literal["recovered", "deleted", "expired"] | None
    """Of a resolved one. A failure does not recover: its incident expires."""


class Notification(CloudEvent):
    """What a webhook is posted. Those with one `subject` come in order."""

    source: str
    """`/statusflow/notify`."""
    subject: str
    """Opaque. The same from the opening of an incident, or of a team's share of one, to its resolution."""
    type: Literal[
        "io.statusflow.incident.opened",
        "io.statusflow.incident.updated",
        "io.statusflow.incident.resolved",
        "io.statusflow.incident.summary",
    ]
    """A summary stands for all that was broken already when statusflow first looked."""
    data: NotificationData
