"""The table row: all that is kept for one root. These types are stored: see `formats` before changing one."""

from enum import IntEnum
from functools import cached_property
from typing import Any

import msgspec

from statusflow.engine.facts import Child, Resource, Root
from statusflow.engine.family import Anchor, Family
from statusflow.model.health import Health
from statusflow.resolvers.base import Cause


class Change(msgspec.Struct, gc=False):
    time: str
    status: str
    health: Health
    reason: str


class Record(msgspec.Struct, gc=False):
    """`model.messages.Record` in its wire form. A change makes a new one, so readers may hold on to it."""

    resource: Resource
    status: str
    health: Health
    reason: str
    message: str
    causes: list[Cause]
    details: dict[str, Any]
    stuck: bool
    flapping: bool
    truncated: bool
    history: list[Change]
    first_seen: str
    since: str
    updated: str
    sequence: int
    version: int


class Track(msgspec.Struct, array_like=True, gc=False):
    """What is remembered of one uid, to tell what is news. Times are report times unless they say otherwise."""

    first_seen: float
    since: float
    inventory: bool
    """First seen long after its creation."""
    record: Record | None = None
    memory: dict[str, bytes] = {}
    """By resolver, because a Pod can pass from one to another and back."""
    wake_at: float | None = None
    """Received time."""
    waiting_since: float | None = None
    """Received time at which the stay began that may become stuck."""
    waiting_is_initial: bool = False
    was_ready: bool = False
    degraded_at: float | None = None
    """When it first was Degraded since it was last Healthy or Succeeded."""
    degradations: list[float] = []
    calm_at: float | None = None
    """Received time at which a flapping episode ends."""


class Former(msgspec.Struct, array_like=True, gc=False):
    """A namesake that lost. Its events are ignored, and its Deleted record awaits its tombstone."""

    uid: str
    received: float
    record: Record | None


class Topic(IntEnum):
    CHANGES = 0
    ACTIONS = 1
    FACTS = 2
    CURRENT = 3


class Message(msgspec.Struct, array_like=True, gc=False):
    topic: Topic
    key: str
    value: bytes | None


class Row(msgspec.Struct, array_like=True, dict=True):
    offset: int = -1
    """Of the last record of the facts topic that changed this row."""
    time: float = 0.0
    """The newest report time, which never runs backwards."""
    root: Root | None = None
    track: Track | None = None
    former: list[Former] = []
    children: dict[str, Child] = {}
    anchor: Anchor | None = None
    """Whom the children must count for. None while no root is alive."""
    truncated: bool = False
    links: dict[str, Root] = {}
    """In a Cloudpods server's row: its llms."""
    oldest: float | None = None
    """Nothing that can expire was received before this."""
    outbox: list[Message] = []
    """The worker's: the latest outputs, until they are known to be delivered."""

    @cached_property
    def family(self) -> Family:
        return Family(self.children, self.anchor)

    @property
    def record(self) -> Record | None:
        return self.track.record if self.track else None

    def records(self) -> list[Record]:
        """All that this row has in `current`."""
        return [record for record in (*(former.record for former in self.former), self.record) if record]

    @property
    def is_empty(self) -> bool:
        return not (self.root or self.former or self.children or self.links)

    def move_anchor(self, anchor: Anchor | None) -> None:
        if anchor != self.anchor:
            self.anchor = anchor
            self.family.reindex(anchor)

    def may_expire(self, received: float) -> None:
        if self.oldest is None or received < self.oldest:
            self.oldest = received
