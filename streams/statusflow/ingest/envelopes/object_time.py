"""When an event happened, for files whose lines carry no time of their own."""

from msgspec import field

from statusflow.ingest.envelopes import cloudpods
from statusflow.ingest.events import WatchEvent
from statusflow.ingest.fields.lenient import Fields, Reader
from statusflow.model.times import parse_time


class _Timed(Fields):
    """A managedFields entry, a condition, a container's state or an Event's series."""

    time: str | None = None
    last_transition_time: str | None = None
    last_update_time: str | None = None
    last_heartbeat_time: str | None = None
    last_observed_time: str | None = None
    started_at: str | None = None
    finished_at: str | None = None


class _Container(Fields):
    state: dict[str, _Timed] = {}
    last_state: dict[str, _Timed] = {}


class _Status(Fields):
    conditions: list[_Timed] = []
    init_container_statuses: list[_Container] = []
    container_statuses: list[_Container] = []


class _Metadata(Fields):
    managed_fields: list[_Timed] = []


class _Object(Fields):
    metadata: _Metadata = field(default_factory=_Metadata)
    status: _Status = field(default_factory=_Status)
    # Of an Event, in either API.
    last_timestamp: str | None = None
    deprecated_last_timestamp: str | None = None
    event_time: str | None = None
    series: _Timed = field(default_factory=_Timed)


_read = Reader(_Object)


def newest_time(event: WatchEvent) -> float | None:
    """The newest time in the object. `deletionTimestamp` is ignored, because it is ahead by the grace period."""
    texts: set[str | None] = {event.metadata.creation_timestamp}
    if event.cloudpods:
        texts.add(cloudpods.columns(event.raw).updated_at)
    else:
        found = _read(event.raw)
        texts.update(entry.time for entry in found.metadata.managed_fields)
        texts.update((found.last_timestamp, found.deprecated_last_timestamp))
        texts.update((found.event_time, found.series.last_observed_time))
        for condition in found.status.conditions:
            texts.update((condition.last_transition_time, condition.last_update_time, condition.last_heartbeat_time))
        for container in found.status.init_container_statuses + found.status.container_statuses:
            for state in (*container.state.values(), *container.last_state.values()):
                texts.update((state.started_at, state.finished_at))
    return max((time for text in texts if text and (time := parse_time(text)) is not None), default=None)
