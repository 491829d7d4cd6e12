"""The base class of each kind of look-up, and the context that all of them share."""

from collections.abc import Collection
from dataclasses import dataclass

from statusflow.collector.kubernetes.evidence.limits import LookupLimits
from statusflow.collector.kubernetes.evidence.requests import Requests
from statusflow.collector.kubernetes.evidence.scheduler import Scheduler
from statusflow.collector.kubernetes.evidence.sender import EvidenceSender
from statusflow.ingest.events import GroupKind, WatchEvent

_KEPT_OF_A_NAME = 40
"""Controllers cut a long name short to make room for their suffixes."""


@dataclass(frozen=True)
class FinderContext:
    scheduler: Scheduler
    requests: Requests
    sender: EvidenceSender
    limits: LookupLimits
    asked_names: Collection[str] | None
    """The names of the roots that a command asks about. It is empty if it names none, and None if nothing is asked."""

    def is_asked(self, name: str) -> bool:
        """Guesses by its name whether an object belongs to one of those roots."""
        return any(name.startswith(asked[:_KEPT_OF_A_NAME]) for asked in self.asked_names or ())


class Finder:
    """Notices one symptom and looks up its evidence. No method may wait, because the watches call them."""

    def __init__(self, context: FinderContext) -> None:
        self._context = context

    def heard(self, event: WatchEvent) -> None:
        """Takes a whole object as the watch gave it, whether or not the selector lets it through."""

    def listed(self, group_kind: GroupKind, namespace: str, uids: Collection[str]) -> None:
        """Takes the end of a complete list. What was heard before and is not in it is gone."""

    def sent(self, event: WatchEvent) -> None:
        """Takes an object that was put into the backlog. If the selector had held it back, it is trimmed."""

    def tick(self, now: float) -> None:
        """Queues the look-ups that are due by the monotonic clock. It is first called once the cluster is listed."""
