"""Finds the roots whose records name a given Pod or Node."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from statusflow.diagnosis.catalogue import is_lost
from statusflow.kinds.names import names_kind
from statusflow.model import wire
from statusflow.model.health import Health
from statusflow.records.derived_fields import recent_crash, unlisted_causes
from statusflow.records.entries import Entry, as_json

Child = TypeVar("Child", bound=wire.Cause | wire.Owner, covariant=True)


@dataclass(frozen=True)
class Mention(Generic[Child]):
    record: wire.Record
    child: Child
    """A cause, or a link of the chain."""
    past: bool
    """Only the record's history names the child."""


AnyMention = Mention[wire.Cause | wire.Owner]


def of_child(roots: Iterable[Entry], kind: str | None, name: str) -> list[AnyMention]:
    """Finds where an object without a record is named. It prefers present causes to past ones, and tops to parts."""
    found = [
        mention
        for record in _holding(roots, name)
        for mention in _mentions(record)
        if mention.child.name == name and (not kind or names_kind(kind, None, mention.child.kind))
    ]
    best = min(map(_rank, found), default=None)
    return [mention for mention in found if _rank(mention) == best]


def of_node(roots: Iterable[Entry], name: str) -> list[Mention[wire.Cause]]:
    """Returns one cause for each top that has or had any on the Node. It prefers present ones, and the Node's loss."""
    found = []
    for record in _holding((root for root in roots if not root.is_part and root.health is not Health.DELETED), name):
        if there := [mention for mention in _causes(record) if mention.child.node == name]:
            found.append(min(there, key=lambda mention: (mention.past, not is_lost(mention.child))))
    return found


def by_prefix(roots: Sequence[Entry], name: str) -> Entry | None:
    """Guesses the owner of a Pod that no record names, from the fact that controllers put their own name first."""
    owners = (root for root in roots if name.startswith(f"{root.name}-") and root.health is not Health.DELETED)
    return max(owners, key=lambda root: (not root.minor, len(root.name)), default=None)


def _holding(roots: Iterable[Entry], name: str) -> Iterator[wire.Record]:
    text = as_json(name)
    return (root.record() for root in roots if text in root.json)


def _mentions(record: wire.Record) -> list[AnyMention]:
    return [*_causes(record), *(Mention(record, link, past=False) for link in record.chain)]


def _causes(record: wire.Record) -> Iterator[Mention[wire.Cause]]:
    yield from (Mention(record, cause, past=False) for cause in (*record.causes, *unlisted_causes(record)))
    if crash := recent_crash(record):
        yield Mention(record, crash, past=True)
    for entry in reversed(record.history):
        if entry.cause:
            yield Mention(record, entry.cause, past=True)


def _rank(mention: AnyMention) -> tuple[bool, bool, bool]:
    record = mention.record
    return record.health == Health.DELETED, mention.past, bool(record.resource.part_of)
