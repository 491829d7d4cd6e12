"""A record, an event or an incident as the API sends it."""

import time

import msgspec

from statusflow.history.answers import EventPage, IncidentPage, StoredEvent
from statusflow.incidents.policy import IncidentPolicy
from statusflow.model import wire
from statusflow.model.queues import Queue
from statusflow.records import events
from statusflow.records.entries import Entry
from statusflow.records.lossless import Lossless
from statusflow.web import words
from statusflow.web.words import Json


def of_root(entry: Entry) -> msgspec.Raw:
    return _with_id_and_words(entry, words.of_row(entry.snapshot()))


def of_root_in_detail(entry: Entry, at: float | None) -> msgspec.Raw:
    return _with_id_and_words(entry, words.of_detail(entry.record(), time.time() if at is None else at))


def _with_id_and_words(entry: Entry, said: Json) -> msgspec.Raw:
    """Adds to the record's bytes, so that fields which this release does not know are passed on."""
    added = msgspec.json.encode({"id": entry.id, "words": said})
    return msgspec.Raw(b"%b,%b" % (entry.json.rstrip()[:-1], added[1:]))


def of_queue(queue: Queue | None) -> Json:
    return {"queue": queue and queue.model_dump(mode="json"), "words": queue and words.of_queue(queue)}


def of_change(entry: Entry) -> bytes:
    """Returns a change as one line, because a line break would end a server-sent event.

    It gets no `words`, since the page does not read the stream and a CloudEvent's attribute cannot be an object.
    """
    return entry.json.replace(b"\n", b" ").replace(b"\r", b" ")


def of_history(page: EventPage) -> Json:
    return msgspec.structs.asdict(page) | {"items": [_of_stored(item) for item in page.items]}


def _of_stored(item: StoredEvent) -> Json:
    """The words stand beside the event, which stays as it came."""
    event = events.decode(bytes(item.event))
    return msgspec.structs.asdict(item) | {"words": event and words.of_event(event)}


def of_incident(incident: Lossless[wire.ListedIncident] | Lossless[wire.PastIncident], policy: IncidentPolicy) -> Json:
    roots = zip(incident.value.roots, incident.fields["roots"], strict=True)
    worded = [fields | {"words": words.of_affected(root, policy.team_label)} for root, fields in roots]
    return incident.fields | {"roots": worded}


def of_past_incidents(page: IncidentPage, policy: IncidentPolicy) -> Json:
    return msgspec.structs.asdict(page) | {"items": [of_incident(Lossless.of(one), policy) for one in page.items]}
