"""Rows and facts as release 0.1 stored them: a row for each root, with its children inside. Nothing writes them.

A child's facts stay the arrays that they are, because `format2` reads most of them. The messages that are imported here
are part of this format too, so they may only gain fields with defaults.
"""

from enum import IntEnum
from typing import Any

import msgspec

from statusflow.engine.state import formats
from statusflow.model.wire import Record, Resource

VERSION = 1
FACTS_PER_WRITE = 2000
"""A worker wrote its rows at least this often."""


class _Stored(msgspec.Struct, array_like=True, gc=False):
    pass


class Revision(_Stored):
    number: int | None
    deleted: bool
    received: float
    origin: int
    offset: int
    stamp: int


class Root(_Stored):
    resource: Resource
    created: float | None
    revision: Revision
    resolver: str
    facts: bytes


class Child(_Stored):
    kind: str
    namespace: str
    name: str
    uid: str
    created: float | None
    root_uid: str
    revision: Revision
    facts: list[Any] | None
    """Its tag, and then its fields."""
    replaced: bool = False
    asked: dict[str, int] | None = None
    """For each action, the last round in which it was requested."""


class Fact(_Stored, tag=0):
    time: float
    root: Root | None = None
    child: Child | None = None


class ServerFact(Fact, tag=1):
    server_id: str = ""


class Tick(_Stored, tag=2):
    time: float


class Reported(_Stored):
    """The fields that a status row still has, under the same names."""

    first_seen: float
    since: float
    inventory: bool
    record: Record | None = None
    memory: dict[str, bytes] = {}
    wake_at: float | None = None
    waiting_since: float | None = None
    waiting_is_initial: bool = False
    was_ready: bool = False
    degraded_at: float | None = None
    degradations: list[float] = []
    calm_at: float | None = None


class Namesake(_Stored):
    """An earlier root that a newer one with the same name has replaced."""

    uid: str
    received: float
    record: Record | None


class Topic(IntEnum):
    CHANGES = 0
    ACTIONS = 1
    FACTS = 2
    CURRENT = 3


class Message(_Stored):
    topic: Topic
    key: str
    value: bytes | None


class Row(_Stored):
    offset: int = -1
    time: float = 0.0
    root: Root | None = None
    reported: Reported | None = None
    namesakes: list[Namesake] = []
    children: dict[str, Child] = {}
    counted_for: object = None
    truncated: bool = False
    llms: object = None
    oldest: object = None
    outbox: list[Message] = []


_fact = msgspec.msgpack.Decoder(Fact | ServerFact | Tick).decode
_row = msgspec.msgpack.Decoder(Row).decode


def decode_fact(stored: bytes) -> Fact | Tick:
    fact: Fact | Tick = formats.unpack_fact(stored, VERSION, _fact)
    return fact


def row_offset(stored: bytes) -> int:
    return formats.row_offset(stored, VERSION)


def decode_row(stored: bytes) -> Row:
    return formats.unpack_row(stored, VERSION, _row)
