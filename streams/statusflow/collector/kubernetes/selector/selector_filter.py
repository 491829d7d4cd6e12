"""Lets through the objects that match a label selector, and all objects that explain them.

The API server cannot tell which those are, because Pods often lack their root's labels and Events have none. So
everything is watched, and filtered here. An object that only explains another is marked, and gets no record. An object
that nothing needs is held back, because its root may arrive later or come to match: children are listed first, and the
watches of different kinds overtake each other.
"""

import zlib
from collections import defaultdict
from collections.abc import Collection
from typing import cast

import msgspec

from statusflow.collector.event_filter import subject_of
from statusflow.collector.kubernetes.inventory.announced import KnownObject, deletion
from statusflow.collector.kubernetes.selector.label_selector import LabelSelector
from statusflow.collector.kubernetes.selector.relations import Member, Relations
from statusflow.engine.route.intake import Rules
from statusflow.engine.route.trimming import trimmed
from statusflow.ingest.envelopes.decode import decode, rejection
from statusflow.ingest.events import GroupKind, WatchEvent
from statusflow.ingest.explains_only import EXPLAINS_ONLY, explains_only
from statusflow.ingest.fields.lenient import decode_any

Filtered = tuple[WatchEvent, str]
"""An event to send, and the selector for its stub."""


class SelectorFilter:
    """Filters the events of one cluster."""

    def __init__(self, selector: LabelSelector, rules: Rules) -> None:
        self._selector = selector
        self._rules = rules
        self._relations = Relations(rules.registry)
        self._heard: defaultdict[tuple[GroupKind, str], set[str]] = defaultdict(set)
        """The uids of each watch, by its kind and namespace."""
        self._held: dict[str, bytes] = {}
        """The latest event of each object that is held back, by uid. It is trimmed and compressed."""
        self._earlier: dict[str, str] = {}
        """By uid, the selector under which a held object got its record."""

    def filter(self, event: WatchEvent, known: KnownObject | None, watched_in: str) -> list[Filtered]:
        """Gives the events to send now, children first.

        `known` is what the inventory has of the object. Raises `Rejected`.
        """
        try:
            if not self._selector.text:
                return [(_marked(event, False), "")]
            return self._filter(event, known, watched_in)
        except (ValueError, RecursionError) as error:
            raise rejection(error) from None

    def keep_only(self, group_kind: GroupKind, watched_in: str, listed: Collection[str]) -> None:
        """Forgets the objects that a complete list did not have."""
        for uid in self._heard[group_kind, watched_in].difference(listed):
            self.forget(group_kind, watched_in, uid)

    def forget(self, group_kind: GroupKind, watched_in: str, uid: str) -> None:
        self._heard[group_kind, watched_in].discard(uid)
        self._relations.remove(uid)
        self._held.pop(uid, None)
        self._earlier.pop(uid, None)

    def _filter(self, event: WatchEvent, known: KnownObject | None, watched_in: str) -> list[Filtered]:
        uid, text, relations = event.metadata.uid, self._selector.text, self._relations
        before = relations.get(uid)
        was_needed = before is not None and relations.is_needed(before)
        self.forget(event.group_kind, watched_in, uid)
        if event.deleted:
            return [(_marked(event, known.explains_only), text)] if known else []

        # An Event has no labels, so `team!=a` would choose those of every team.
        member = relations.add(event, chosen=self._selector.matches(event.metadata.labels) and not subject_of(event))
        self._heard[event.group_kind, watched_in].add(uid)
        needed = relations.is_needed(member)
        # A root may have thousands of Pods. If it was needed already, none of them is held, so the search is skipped.
        nothing_new = was_needed and before is not None and before.uses == member.uses
        released = self._release(member) if needed and not nothing_new else []
        if member.chosen:
            return [*released, (_marked(event, False), text)]

        background = self._rules.registry.kind(event.group_kind).background
        is_current = known is not None and known.selector == text
        if known and not is_current and not known.explains_only:
            self._earlier[uid] = known.selector
        if known and is_current and not (known.explains_only or needed or background or member.explains):
            self._hold(event)
            return [(_stopped_matching(event, known), text)]
        # What was sent is kept up to date, or it would go on explaining with an old state.
        if needed or is_current or (background and not event.metadata.namespace):
            return [*released, self._as_explanation(event)]
        self._hold(event)
        return []

    def _hold(self, event: WatchEvent) -> None:
        self._held[event.metadata.uid] = zlib.compress(trimmed(event, self._rules), 1)

    def _release(self, member: Member) -> list[Filtered]:
        held = (self._held.pop(other.uid, None) for other in self._relations.below(member))
        return [self._as_explanation(_event(zlib.decompress(packed))) for packed in held if packed]

    def _as_explanation(self, event: WatchEvent) -> Filtered:
        """Marks an object as one that only explains another.

        One that got a record under an earlier selector is not marked, because a narrower selector deletes no record.
        """
        earlier = self._earlier.pop(event.metadata.uid, None)
        return (_marked(event, True), self._selector.text) if earlier is None else (_marked(event, False), earlier)


def _stopped_matching(event: WatchEvent, known: KnownObject) -> WatchEvent:
    """Makes the event that the API server would send: it has the old labels and the new version."""
    gone = deletion(msgspec.structs.replace(known, version=str(event.metadata.resource_version)))
    gone.epoch = event.epoch
    return gone


def _marked(event: WatchEvent, wanted: bool) -> WatchEvent:
    """Sets or removes the mark. One that came from the cluster is removed, or it could hide the object."""
    if explains_only(event.metadata) == wanted:
        return event
    whole = decode_any(event.raw)
    annotations = {name: value for name, value in event.metadata.annotations.items() if name != EXPLAINS_ONLY}
    whole["metadata"]["annotations"] = annotations | ({EXPLAINS_ONLY: "true"} if wanted else {})
    whole.update(apiVersion=event.api_version, kind=event.group_kind[1])
    found = _event(msgspec.json.encode({"type": event.type, "object": whole}))
    found.epoch, found.metadata.digests = event.epoch, event.metadata.digests
    return found


def _event(line: bytes) -> WatchEvent:
    found = decode(line)[0]
    if isinstance(found, Exception):
        raise found
    return cast(WatchEvent, found)
