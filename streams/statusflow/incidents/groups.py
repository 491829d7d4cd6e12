"""Puts troubles together that share a cause and overlap in time."""

import hashlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, Generic, NamedTuple, Protocol, TypeVar

from statusflow.incidents.policy import IncidentPolicy
from statusflow.incidents.troubles import Trouble


def stable_id(*names: str) -> str:
    return hashlib.blake2b("\0".join(names).encode(errors="replace"), digest_size=10).hexdigest()


class SharedCause(NamedTuple):
    cluster: str
    kind: str
    namespace: str
    name: str
    what: str = ""
    """What is wrong with it, as in "is unavailable". Troubles that differ in this stay apart."""


class Grouped(Protocol):
    @property
    def id(self) -> str: ...
    @property
    def span(self) -> "Span": ...


Item = TypeVar("Item", bound=Grouped)


@dataclass(eq=False, slots=True)
class Group(Generic[Item]):
    """The troubles of one incident."""

    cause: SharedCause | None
    """This is None if the top's trouble has no cause that others could share."""
    start: float
    joinable_until: float
    members: dict[str, Item] = field(default_factory=dict)
    last_start: float = 0
    is_superseded: bool = False
    """Its failures are known to be over, although nothing in it shows a recovery."""

    @staticmethod
    def of(first: Item) -> "Group[Item]":
        return Group(first.span.cause, first.span.start, first.span.joinable_until, {first.id: first}, first.span.start)

    def add(self, member: Item) -> None:
        self.members[member.id] = member
        self.last_start = max(self.last_start, member.span.start)
        self.start = min(self.start, member.span.start)
        self.joinable_until = max(self.joinable_until, member.span.joinable_until)


def overlapping(members: Iterable[Item]) -> list[Group[Item]]:
    """Splits troubles of one cause wherever a span starts after all earlier ones have ended."""
    groups: list[Group[Item]] = []
    for member in sorted(members, key=lambda member: (member.span.start, member.id)):
        extend(groups, member)
    return groups


def extend(groups: list[Group[Item]], member: Item) -> None:
    """Adds a trouble that starts no earlier than the last of the groups."""
    if groups and member.span.start <= groups[-1].joinable_until:
        groups[-1].add(member)
    else:
        groups.append(Group.of(member))


@dataclass(frozen=True, slots=True)
class Span:
    """The cause that a trouble may share, and the time in which others that begin are part of the same incident."""

    cause: SharedCause | None
    start: float
    joinable_until: float
    bucket: object = None
    """Only troubles with equal buckets can be one incident."""
    split: Callable[[Iterable[Any]], list[Group[Any]]] = overlapping
    """Makes the groups of one bucket."""
    is_subject: bool = False
    """The top is no workload, but the broken thing or a piece of it: a Node, a claim or a CronJob."""
    lost: "LostNode | None" = None


class LostNode(NamedTuple):
    zone: str | None
    pool: str | None


def usual_joinable_until(trouble: Trouble, policy: IncidentPolicy) -> float:
    """Returns the time until which a later trouble of the same cause joins the same incident.

    That ends a hold after the cause stopped showing. It ends after `failure_lasts` at the latest, so that a workload
    that stays broken for days does not hide the next outage.
    """
    latest = (trouble.failed_at or trouble.began) + policy.failure_lasts
    ended = trouble.origin_ended or (None if trouble.failed_at else trouble.ended)
    return min(latest, ended + policy.hold) if ended else latest
