"""Selects the Events that can explain something, and reads them. Both Event APIs are supported."""

import re

from statusflow.ingest.events import WatchEvent
from statusflow.ingest.fields.lenient import Fields, Reader
from statusflow.kinds.children.event_facts import EventFacts
from statusflow.kinds.children.evidence import EVIDENCE, About, read_evidence
from statusflow.kinds.declaration import CLAIM, EVENT, NODE, POD
from statusflow.kinds.statusless import has_no_status
from statusflow.model.times import parse_time

EVENTS = (EVENT, ("events.k8s.io", "Event"))
ABOUT_OTHERS = (*EVENTS, EVIDENCE)
"""The kinds whose objects only describe another object."""

_container = re.compile(r"spec\.(?:initC|ephemeralC|c)ontainers\{(.+)\}").fullmatch
_probe = re.compile(
    r"(?:\(combined from similar events\): )?(Liveness|Readiness|Startup) probe (?:failed|errored)"
).match

# These Normal Events explain a wait or an eviction. The volume controller, the cluster autoscaler and Karpenter write
# them.
_USEFUL_NORMAL = frozenset(
    (
        "FailedBinding",
        "ExternalProvisioning",
        "TriggeredScaleUp",
        "NotTriggerScaleUp",
        "ScaleDown",
        "Nominated",
        "Evicted",
    )
)
# A field selector cannot match one of several values. So it excludes the most frequent Normal Events instead.
_ROUTINE = (
    *("Scheduled", "Pulling", "Pulled", "Created", "Started", "Killing", "ScalingReplicaSet", "Completed"),
    *("SuccessfulCreate", "SuccessfulDelete", "SawCompletedJob", "SuccessfulCreatePod", "SuccessfulDeletePod"),
)
FIELD_SELECTOR = ",".join(f"reason!={reason}" for reason in _ROUTINE)


class _Series(Fields):
    last_observed_time: str | None = None


class EventFields(Fields):
    type: str = ""
    reason: str = ""
    event_time: str | None = None
    series: _Series | None = None
    # The fields of the core API.
    involved_object: About | None = None
    message: str = ""
    first_timestamp: str | None = None
    last_timestamp: str | None = None
    # The fields of events.k8s.io.
    regarding: About | None = None
    note: str = ""
    deprecated_first_timestamp: str | None = None
    deprecated_last_timestamp: str | None = None


_event = Reader(EventFields)


def may_explain(event: WatchEvent) -> bool:
    """A quick first test for `read_event`. Most Events are routine, and fail it."""
    if event.deleted or event.group_kind == EVIDENCE:
        return not event.deleted
    found = _event(event.raw)
    return found.type == "Warning" or found.reason in _USEFUL_NORMAL or found.reason == "Unschedulable"


def read_event(event: WatchEvent) -> tuple[About, EventFacts] | None:
    """Returns what an Event or a piece of evidence is about and what it says, or None if no rule can use it.

    The deletion of an Event is ignored, because Events expire while their cause lasts.
    """
    if event.group_kind not in ABOUT_OTHERS or event.deleted:
        return None
    if event.group_kind == EVIDENCE:
        return _read_evidence(event)
    found = _event(event.raw)
    subject, message = found.involved_object or found.regarding, found.message or found.note
    if not (subject and subject.name and _can_explain(found, subject, message)):
        return None

    texts = (
        *(found.first_timestamp, found.last_timestamp, found.event_time),
        *(found.deprecated_first_timestamp, found.deprecated_last_timestamp),
        found.series.last_observed_time if found.series else None,
    )
    times = [time for text in texts if text and (time := parse_time(text)) is not None]
    created = parse_time(event.metadata.creation_timestamp)
    container, probe = _container(subject.field_path), _probe(message)
    return subject, EventFacts(
        found.reason,
        message,
        min(times, default=created),
        max(times, default=created),
        container[1] if container else None,
        probe[1].lower() if probe else None,
        found.type != "Warning",
    )


def _read_evidence(event: WatchEvent) -> tuple[About, EventFacts] | None:
    found = read_evidence(event.raw)
    if not (found.about and found.about.name and found.evidence):
        return None
    evidence = found.evidence.clipped()
    return found.about, EventFacts(
        f"{EVIDENCE[1]}/{evidence.topic}", "", container=evidence.container, evidence=evidence
    )


def _can_explain(event: EventFields, subject: About, message: str) -> bool:
    if not event.reason or subject.group_kind == NODE or has_no_status(subject.group_kind):
        return False
    if event.type != "Warning" and subject.kind == "PodGroup":
        return event.reason == "Unschedulable"  # says why Volcano has not admitted the gang
    if event.type != "Warning":
        return event.reason in _USEFUL_NORMAL and subject.group_kind in (POD, CLAIM)
    # ProbeWarning is a success. The two messages only repeat the Pod's status, and would replace the Event that says
    # why.
    if event.reason == "ProbeWarning" or message in ("Error: ErrImagePull", "Error: ImagePullBackOff"):
        return False
    return "the object has been modified" not in message  # a controller just tries again
