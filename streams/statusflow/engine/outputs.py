"""What steps produce, and the CloudEvents that carry it."""

import hashlib
from dataclasses import dataclass, field
from typing import Any

import msgspec

from statusflow.engine import keys
from statusflow.engine.facts import Child, Resource
from statusflow.engine.row import Message, Record, Topic
from statusflow.model import event_types
from statusflow.model.health import Health
from statusflow.model.times import format_time
from statusflow.resolvers.base import Intent

encode_json = msgspec.json.Encoder().encode


class Transition(msgspec.Struct, gc=False):
    """A `status.changed` event, as monitoring needs it. A duration is None unless both of its ends were seen."""

    record: Record
    previous: Health | None
    initial: bool
    received: float
    seconds_in_previous: float | None = None
    seconds_to_ready: float | None = None
    seconds_to_recover: float | None = None


@dataclass(slots=True)
class Outputs:
    """Collects over any number of steps of one row."""

    messages: list[Message] = field(default_factory=list)
    """In order. For `current` only the tombstones."""
    records: dict[str, Record] = field(default_factory=dict)
    """The latest of each uid whose record changed."""
    transitions: list[Transition] = field(default_factory=list)
    size: int = 0

    def send(self, topic: Topic, key: str, value: bytes | None) -> None:
        self.messages.append(Message(topic, key, value))
        self.size += len(value or b"")

    def announce(self, type: str, record: Record, sequence: int, more: dict[str, Any]) -> None:
        data = msgspec.structs.asdict(record)
        del data["history"]
        data["sequence"] = sequence
        identity = (record.first_seen, sequence)
        self._cloud_event(Topic.CHANGES, type, record.resource, identity, record.updated, data | more)

    def request(self, resource: Resource, intent: Intent, target: Child, time: float) -> None:
        data = {
            "resource": resource,
            "action": intent.action,
            "target": {"kind": target.kind, "namespace": target.namespace, "name": target.name},
            "round": intent.round,
            **intent.fields,
        }
        identity = (intent.action, target.uid, intent.round)
        self._cloud_event(Topic.ACTIONS, event_types.ACTION, resource, identity, format_time(time), data)

    def forget(self, record: Record) -> None:
        self.records.pop(record.resource.uid, None)
        self.send(Topic.CURRENT, record.resource.record_key(), None)

    def _cloud_event(
        self, topic: Topic, type: str, resource: Resource, identity: tuple[str | int, ...], time: str, data: object
    ) -> None:
        subject = resource.subject()
        event = {
            "specversion": "1.0",
            "id": hashlib.blake2b(encode_json((resource.cluster, resource.uid, *identity)), digest_size=16).hexdigest(),
            "source": f"/statusflow/{keys.join(resource.cluster)}",
            "type": type,
            "subject": subject,
            "time": time,
            "datacontenttype": "application/json",
            "data": data,
        }
        self.send(topic, subject, encode_json(event))
