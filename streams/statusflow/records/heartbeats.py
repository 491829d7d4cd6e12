"""Decides from a cluster's heartbeats whether the record of one root is up to date at a given time."""

from collections.abc import Callable, Collection
from dataclasses import dataclass

from statusflow.ingest.events import GroupKind, qualified_name
from statusflow.model import wire
from statusflow.records.derived_fields import seconds

RETIRED_SECONDS = 60
"""If events come this long after a cluster's last heartbeat, a sender without heartbeats has taken over."""


@dataclass(frozen=True)
class WatchedRoot:
    """The facts about a root that decide which collector watches it."""

    cluster: str
    group_kind: GroupKind
    namespace: str
    explained_by: Collection[GroupKind]
    """The other kinds that can bear on its health."""
    is_selected_by: Callable[[str], bool] = lambda selector: True
    updated: float = 0
    is_direct: bool = False
    """This process watches the cluster itself, so there is no collector."""


@dataclass(frozen=True)
class Assurance:
    doubt: str | None
    """Why the record may be older than was asked."""
    steady_since: float = 0
    """Changes of the record before this time may be due to a list that was still incomplete."""
    watched_since: float = 0
    """The root's collector may have been started or cut off before this time, and so have missed a change."""


@dataclass(frozen=True)
class _Sender:
    """One unbroken watch of a cluster, as its latest heartbeat describes it."""

    freshness: wire.Freshness
    began: float
    heard: float
    steady_since: float
    """Its heartbeats have named the same watches since then."""

    def is_current(self, kind: GroupKind, root: WatchedRoot) -> bool | None:
        """Tells whether it is up to date with a kind. Returns None if it does not watch that kind where the root is."""
        if self.freshness.watches is None:
            return not self.freshness.problem
        name, found = qualified_name(kind), []
        for watches in self.freshness.watches:
            is_here = not (watches.namespaces and root.namespace) or root.namespace in watches.namespaces
            is_watched = name in watches.current or name in watches.behind
            if is_here and is_watched and (kind != root.group_kind or root.is_selected_by(watches.selector)):
                found.append(name in watches.current)
        return all(found) if found else None


class Senders:
    """The senders of one cluster's heartbeats. There may be several, each with its own namespaces or kinds."""

    def __init__(self) -> None:
        self._senders: dict[float, _Sender] = {}
        self._last_event = 0.0

    def hear(self, freshness: wire.Freshness) -> None:
        heard = seconds(freshness.heard)
        if not freshness.watching_since:
            self._last_event = max(self._last_event, heard)
            return
        held = self._senders.get(began := seconds(freshness.watching_since))
        if not held or heard >= held.heard:
            steady_since = held.steady_since if held and held.freshness.watches == freshness.watches else heard
            self._senders[began] = _Sender(freshness, began, heard, steady_since)

    @property
    def sends_heartbeats(self) -> bool:
        """Tells whether heartbeats are expected. That ends when the cluster is retired or another sender takes over."""
        return any(self._last_event <= sender.heard + RETIRED_SECONDS for sender in self._senders.values())

    def watch(self, root: WatchedRoot) -> bool:
        """Tells whether any of them watches the root, however well."""
        return any(sender.is_current(root.group_kind, root) is not None for sender in self._relevant())

    def assurance(self, root: WatchedRoot, since: float) -> Assurance | None:
        """Returns None if the root comes from a sender without heartbeats."""
        own = [sender for sender in self._relevant() if sender.is_current(root.group_kind, root) is not None]
        if not own or self._have_retired(root):
            return None
        if doubt := _doubt(own, root.group_kind, root, since):
            return Assurance(doubt)

        fresh = [sender for sender in own if sender.heard >= since]
        began = min(sender.began for sender in fresh)
        # A sender that stopped before the root's own sender began belongs to an earlier set-up.
        beside = fresh + [sender for sender in self._relevant() if sender.heard > began and sender not in own]
        for kind in sorted(root.explained_by):
            senders = [sender for sender in beside if sender.is_current(kind, root) is not None]
            if senders and (doubt := _doubt(senders, kind, root, since)):
                return Assurance(doubt)
        return Assurance(None, max(sender.steady_since for sender in fresh), max(sender.began for sender in fresh))

    def _relevant(self) -> list[_Sender]:
        """Returns the senders that count.

        One that names no watches covers the whole cluster, until it is followed by one that does name them.
        """
        senders = self._senders.values()
        followed_at = max((sender.began for sender in senders if sender.freshness.watches is not None), default=0)
        return [sender for sender in senders if sender.freshness.watches is not None or sender.heard > followed_at]

    def _have_retired(self, root: WatchedRoot) -> bool:
        last_heartbeat = max(sender.heard for sender in self._senders.values())
        return min(self._last_event, root.updated) > last_heartbeat + RETIRED_SECONDS


def _doubt(senders: list[_Sender], kind: GroupKind, root: WatchedRoot, since: float) -> str | None:
    """`senders` are those that watch the kind."""
    fresh = [sender for sender in senders if sender.heard >= since]
    if any(sender.is_current(kind, root) for sender in fresh):
        return None
    last = max(senders, key=lambda sender: sender.heard)
    if not fresh:
        silent = "the cluster" if root.is_direct else "the collector of the cluster"
        return f"{silent} {root.cluster} was last heard at {last.freshness.heard}"
    return f"the watch of each {kind[1]} in {root.cluster} is behind" + (
        f": {last.freshness.problem}" if last.freshness.problem else ""
    )
