"""Warning Events, of either API: which of them can explain something, and what is read of those."""

import re
from sys import intern
from typing import Self

import msgspec

from statusflow.ingest.events import GroupKind, WatchEvent, group_of
from statusflow.ingest.fields.lenient import Fields, Reader
from statusflow.kinds.declaration import CLAIM, EVENT, POD
from statusflow.kinds.statusless import has_no_status
from statusflow.model.times import parse_time

EVENTS = (EVENT, ("events.k8s.io", "Event"))

_container = re.compile(r"spec\.(?:initC|ephemeralC|c)ontainers\{(.+)\}").fullmatch
_probe = re.compile(r"(?:\(combined from similar events\): )?(Liveness|Readiness|Startup) probe").match
# Kubernetes' controllers say FailedCreate; Kubeflow's FailedCreatePod; KubeRay's FailedToCreateWorkerPod.
_is_failed_create = re.compile(r"Failed(?:To)?Create(?:\w*Pod)?").fullmatch


# Past a burst, client-go sends one Event about an object in this time, so the latest can be that much too old.
THROTTLED_SECONDS = 300


class EventFacts(msgspec.Struct, frozen=True, omit_defaults=True, gc=False):
    """The latest Event of one reason about one object. It is stored by field name."""

    reason: str
    message: str
    first: float | None = None
    last: float | None = None
    container: str | None = None
    probe: str | None = None
    """`liveness`, `readiness` or `startup`."""

    def is_about(self, since: float | None) -> bool:
        """Whether it can explain a state that began then. Its row lasts as long as its object, which may be years."""
        return since is None or self.last is None or self.last >= since - THROTTLED_SECONDS

    def shared(self) -> Self:
        """An equal value, whose words other rows may hold too."""
        words = {name: intern(word) for name in ("reason", "container", "probe") if (word := getattr(self, name))}
        return msgspec.structs.replace(self, **words)

    def following(self, earlier: Self) -> Self:
        """A Job's controller makes a new Event at each retry, and the trouble began with the first of them.

        A probe's Event keeps its own span, or it would be blamed for each exit since the probe first failed.
        """
        if self.probe or earlier.first is None or (self.first is not None and self.first <= earlier.first):
            return self
        return msgspec.structs.replace(self, first=earlier.first)


class Subject(Fields):
    """The object that an Event is about."""

    api_version: str = ""
    kind: str = ""
    namespace: str = ""
    name: str = ""
    uid: str = ""
    field_path: str = ""

    @property
    def group_kind(self) -> GroupKind:
        return group_of(self.api_version), self.kind


class _Series(Fields):
    last_observed_time: str | None = None


class EventFields(Fields):
    type: str = ""
    reason: str = ""
    event_time: str | None = None
    series: _Series | None = None
    # As the core API has them.
    involved_object: Subject | None = None
    message: str = ""
    first_timestamp: str | None = None
    last_timestamp: str | None = None
    # As events.k8s.io has them.
    regarding: Subject | None = None
    note: str = ""
    deprecated_first_timestamp: str | None = None
    deprecated_last_timestamp: str | None = None


_event = Reader(EventFields)


def read_warning(event: WatchEvent) -> tuple[Subject, EventFacts] | None:
    """None unless it is an Event that a rule can use. Its deletion is none: Events expire while their cause lasts."""
    if event.group_kind not in EVENTS or event.deleted:
        return None
    found = _event(event.raw)
    subject, message = found.involved_object or found.regarding, found.message or found.note
    if found.type != "Warning" or not (found.reason and subject and subject.name):
        return None
    is_refusal = _is_failed_create(found.reason) and not has_no_status(subject.group_kind)
    if subject.group_kind not in (POD, CLAIM) and not is_refusal:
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
    )
