"""The way back from a Pod or a Node to the roots whose records name it."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from statusflow.kinds.names import names_kind
from statusflow.model.health import Health
from statusflow.records.entries import Entry, as_json
from statusflow.records.readings import Json, is_lost


@dataclass(frozen=True)
class Mention:
    record: Json
    child: Json
    """A cause, or a link of the chain."""
    past: bool
    """It is only in the history."""


def of_child(roots: Iterable[Entry], kind: str | None, name: str) -> list[Mention]:
    """The best mentions of an object that has no record: present ones before past ones, and tops before parts."""
    found = [
        mention
        for record in _holding(roots, name)
        for mention in _mentions(record)
        # A cause does not tell its API group.
        if mention.child["name"] == name and (not kind or names_kind(kind.partition(".")[0], "", mention.child["kind"]))
    ]
    best = min(map(_rank, found), default=None)
    return [mention for mention in found if _rank(mention) == best]


def of_node(roots: Iterable[Entry], name: str) -> list[Mention]:
    """For each top that has or had a cause on the Node, the most telling one."""
    found = []
    for record in _holding((root for root in roots if not root.is_part and root.health is not Health.DELETED), name):
        if there := [mention for mention in _mentions(record) if mention.child.get("node") == name]:
            found.append(min(there, key=lambda mention: (mention.past, not is_lost(mention.child))))
    return found


def by_prefix(roots: Sequence[Entry], name: str) -> Entry | None:
    """A guess at the owner of a Pod that no record names: controllers put their own name first."""
    owners = (root for root in roots if name.startswith(f"{root.name}-") and root.health is not Health.DELETED)
    return max(owners, key=lambda root: (not root.minor, len(root.name)), default=None)


def _holding(roots: Iterable[Entry], name: str) -> Iterator[Json]:
    text = as_json(name)
    return (root.decode() for root in roots if text in root.json)


def _mentions(record: Json) -> Iterator[Mention]:
    for child in (*record["causes"], *record.get("chain", ())):
        yield Mention(record, child, past=False)
    for entry in reversed(record.get("history", ())):
        if cause := entry.get("cause"):
            yield Mention(record, cause, past=True)


def _rank(mention: Mention) -> tuple[bool, bool, bool]:
    record = mention.record
    return record["health"] == Health.DELETED, mention.past, bool(record["resource"].get("part_of"))
