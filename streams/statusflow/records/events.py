"""Reads an event of the `changes` topic, whether or not this release knows its type."""

from typing import NamedTuple

import msgspec

from statusflow.model import event_types, wire


class AnyEventData(wire.Snapshot, frozen=True):
    """The data of a status change, or of an event whose type a later release has added."""

    previous: wire.State | None = None


class Event(NamedTuple):
    type: str
    time: str
    data: wire.Snapshot
    """Its class follows from the type: `wire.StuckData` for a `status.stuck` event, and so on."""

    @property
    def previous(self) -> wire.State | None:
        return self.data.previous if isinstance(self.data, AnyEventData) else None


class _Envelope(msgspec.Struct, gc=False):
    type: str
    time: str
    data: msgspec.Raw


_envelope = msgspec.json.Decoder(_Envelope).decode
_DATA_TYPES: dict[str, type[wire.Snapshot]] = {
    event_types.MILESTONE: wire.MilestoneData,
    event_types.STUCK: wire.StuckData,
    event_types.FLAPPING: wire.FlappingData,
    event_types.SPEC_CHANGED: wire.SpecChangedData,
    event_types.CONTAINER_FAILED: wire.ContainerFailedData,
}


def decode(json: bytes) -> Event | None:
    """Returns None if the message is no event."""
    try:
        event = _envelope(json)
        data = msgspec.json.decode(event.data, type=_DATA_TYPES.get(event.type, AnyEventData))
    except (ValueError, RecursionError):
        return None
    return Event(event.type, event.time, data)
