"""Compares what the broker says that this Kafka user may do with what each command needs."""

from collections.abc import Iterable, Mapping
from enum import IntEnum
from typing import Any

from aiokafka import errors
from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.protocol.api import Request, RequestStruct, Response
from aiokafka.protocol.types import Array, Boolean, Int16, Int32, Schema, String

from statusflow.kafka.topics import Topics


class Operation(IntEnum):
    """The values are Kafka's own codes."""

    Read = 3
    Write = 4
    DescribeConfigs = 10


Needs = dict[str, set[Operation]]
"""The operations that are needed on each topic."""

_TEXT, _NODES = String("utf-8"), Array(Int32)
_NOT_REPORTED = -(2**31)


class _Answer(Response):
    """Version 8 of Metadata is the first that reports authorized operations, and aiokafka stops at 5."""

    API_KEY, API_VERSION = 3, 8
    _partition = (("error", Int16), ("number", Int32), ("leader", Int32), ("epoch", Int32))
    _copies = (("replicas", _NODES), ("in_sync", _NODES), ("offline", _NODES))
    _topic = (("error", Int16), ("name", _TEXT), ("is_internal", Boolean), ("partitions", Array(*_partition, *_copies)))
    SCHEMA = Schema(
        ("throttle_ms", Int32),
        ("brokers", Array(("id", Int32), ("host", _TEXT), ("port", Int32), ("rack", _TEXT))),
        ("cluster", _TEXT),
        ("controller", Int32),
        ("topics", Array(*_topic, ("operations", Int32))),
        ("cluster_operations", Int32),
    )


class _Asked(RequestStruct):
    API_KEY, API_VERSION, RESPONSE_TYPE = 3, 8, _Answer
    SCHEMA = Schema(("topics", Array(_TEXT)), ("create", Boolean), ("of_cluster", Boolean), ("of_topics", Boolean))


class _Question(Request[_Asked]):
    API_KEY = 3

    def __init__(self, names: Iterable[str]) -> None:
        self._names = list(names)

    def build(self, request_struct_class: Any) -> Any:
        return request_struct_class(self._names, False, False, True)


async def allowed(admin: AIOKafkaAdminClient, names: Iterable[str]) -> Needs:
    """Gives this user's operations on each topic that exists, if the broker reports them."""
    found: Needs = {}
    for code, name, _, _, mask in (await admin._send_request(_Question(names))).topics:
        if code == errors.TopicAuthorizationFailedError.errno:
            found[name] = set()
        elif not code and mask != _NOT_REPORTED:
            found[name] = {operation for operation in Operation if mask >> operation & 1}
    return found


def needs(topics: Topics, inputs: Iterable[str]) -> dict[str, Needs]:
    """Gives the needs of each command, as docs/operate/kafka.md lists them."""
    every, read = set(Operation), {Operation.Read}
    sent = {Operation.Write, Operation.DescribeConfigs}
    of_workers = (name for name in topics.configs() if name not in (topics.inventory, topics.notify))
    return {
        "run": dict.fromkeys(of_workers, every) | dict.fromkeys(inputs, read),
        "collect": {topics.events: sent, topics.inventory: every},
        "notify": {topics.current: read, topics.freshness: read, topics.notify: every},
        "serve": dict.fromkeys((topics.current, topics.changes, topics.revisions, topics.freshness), read),
    }


def lacking(needed: Needs, granted: Mapping[str, set[Operation]]) -> Needs:
    return {name: missing for name, wanted in needed.items() if (missing := wanted - granted.get(name, wanted))}
