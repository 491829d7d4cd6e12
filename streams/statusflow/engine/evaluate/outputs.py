"""Puts events, revisions and actions into a root's outbox."""

import hashlib
from collections.abc import Iterable
from typing import Any

import msgspec

from statusflow.engine.state import keys
from statusflow.engine.state.rows import Channel, Message, StatusRow
from statusflow.kinds.resolver import Intent
from statusflow.model import event_types, wire
from statusflow.model.times import format_time
from statusflow.model.wire import Record, Resource, encode_json

MAX_ACTION_BYTES = 256 * 1024
"""The limit on the actions of one verdict. The remaining actions are requested at the next ticks."""


def announce(status: StatusRow, type: str, record: Record, sequence: int, more: dict[str, Any]) -> None:
    data = msgspec.structs.asdict(record)
    del data["history"]
    data.update(more, sequence=sequence)
    identity = (record.first_seen, sequence)
    status.outbox.append(_cloud_event(Channel.CHANGES, type, record.resource, identity, str(record.updated), data))


def revise(status: StatusRow, record: Record) -> None:
    status.outbox.append(Message(Channel.REVISIONS, keys.subject(record.resource), encode_json(record)))


def request(status: StatusRow, resource: Resource, intents: Iterable[Intent], time: float) -> bool:
    """Requests each action once for each target and round. Returns False if some are left for later.

    Targets are handled in the order of their arrival, so the row only needs to remember the last arrival.
    """
    room = MAX_ACTION_BYTES
    for intent in intents:
        round, last = status.asked.get(intent.action, (None, 0))
        targets = [target for target in intent.targets if round != intent.round or target.arrival > last]
        for target in sorted(targets, key=lambda target: target.arrival):
            if room <= 0:
                return False
            data = {
                "resource": resource,
                "action": intent.action,
                "target": wire.Target(kind=target.kind, namespace=target.namespace, name=target.name),
                "round": intent.round,
                **intent.fields,
            }
            identity = (intent.action, target.uid, intent.round)
            message = _cloud_event(Channel.ACTIONS, event_types.ACTION, resource, identity, format_time(time), data)
            status.outbox.append(message)
            status.asked = {**status.asked, intent.action: (intent.round, target.arrival)}
            room -= len(message.value)
    return True


def _cloud_event(
    channel: Channel, type: str, resource: Resource, identity: tuple[object, ...], time: str, data: dict[str, Any]
) -> Message:
    event_struct, data_struct = wire.CLOUD_EVENTS[type]
    subject = keys.subject(resource)  # it starts with the cluster
    event = event_struct(
        specversion="1.0",
        id=hashlib.blake2b(encode_json((resource.cluster, resource.uid, *identity)), digest_size=16).hexdigest(),
        source=f"/statusflow/{subject.partition('/')[0]}",
        type=type,
        subject=subject,
        time=time,
        datacontenttype="application/json",
        data=data_struct(**data),
    )
    return Message(channel, subject, encode_json(event))
