"""The server's data as one person may see it. This is where access is enforced.

A route is given a `View` and nothing else that holds data. All that a view returns has been limited to its scope.
"""

import secrets
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeVar

from statusflow.history.ingest.recorder import Recorder
from statusflow.history.reader import StoredHistory
from statusflow.incidents import ids, story
from statusflow.incidents.index import IncidentIndex
from statusflow.incidents.listing import listed
from statusflow.model import wire
from statusflow.model.queues import Queue
from statusflow.records import queues
from statusflow.records.entries import Entry
from statusflow.records.filters import Filter
from statusflow.records.freshness import Age
from statusflow.records.lossless import Lossless
from statusflow.records.read_model import ReadModel
from statusflow.records.scope import Scope
from statusflow.web.http.problems import Refusal
from statusflow.web.past import Past
from statusflow.web.server_state import ServerState

T = TypeVar("T")

_STALE = "the server has stopped hearing some or all of its source"


@dataclass(frozen=True)
class Sources:
    """The server's data before any scope is applied."""

    state: ServerState
    incidents: IncidentIndex
    recorder: Recorder
    past: Past
    run: str = field(default_factory=lambda: secrets.token_hex(4))


class VisibleFleet:
    """The roots at one moment."""

    def __init__(self, index: IncidentIndex, scope: Scope, moment: float) -> None:
        self._index, self._model, self._scope, self._moment = index, index.model, scope, moment

    def roots(self) -> Sequence[Entry]:
        """Worst first, and with the deleted ones."""
        return self._scope.select(self._model.roots())

    def root(self, id: str) -> Entry | None:
        entry = self._model.root(id)
        return entry if entry and self._scope.select([entry]) else None

    def incidents(self, wanted: Filter, page: slice) -> tuple[list[Lossless[wire.ListedIncident]], int]:
        """Returns a page of the open incidents, each with the visible tops that match, and how many there are."""
        found = listed(self._index, wanted, self._moment, self._scope)
        return [incident.described() for incident in found[page]], len(found)

    def queue(self, root: Entry) -> Queue | None:
        def read(namespace: str | None) -> Sequence[Entry]:
            return self._model.roots()

        return queues.queue_of(root.snapshot(), read, self._index.policy.team_label, self._scope)


class VisibleChanges:
    """The latest changes that a person may see. Positions also count the changes that are hidden from them."""

    def __init__(self, state: ServerState, scope: Scope) -> None:
        self._recent, self._scope = state.recent, scope
        self.listener, self.id_of, self.position_of = state.listener, state.recent.id_of, state.recent.position_of

    @property
    def start(self) -> int:
        return self._recent.start

    @property
    def end(self) -> int:
        return self._recent.end

    def read(self, wanted: Filter, start: int, end: int) -> list[tuple[int, Entry]]:
        """Returns the visible changes between these positions that match, each with its position."""
        held = self._recent.read(start, end - start)
        chosen = set(map(id, wanted.select(self._scope.select(held))))
        return [(position, entry) for position, entry in enumerate(held, start) if id(entry) in chosen]


class View:
    def __init__(self, sources: Sources, scope: Scope) -> None:
        self._sources, self._scope, self.policy = sources, scope, sources.incidents.policy
        self.changes = VisibleChanges(sources.state, scope)

    async def fleet(self, at: float | None = None) -> VisibleFleet:
        """Returns the roots as they are, or as they were at that moment."""
        if at is None:
            return VisibleFleet(self._sources.incidents, self._scope, time.time())
        scope = self._scope
        if not scope.is_everything:
            scope = await self.history(lambda history: history.scope_at(at), is_light=True)
        return VisibleFleet(IncidentIndex(await self._sources.past.whole_model_at(at), self.policy), scope, at)

    async def named_at(self, moment: float, wanted: Filter, id: str | None = None) -> ReadModel:
        """Reads only the roots that the filter or the id names, which is much quicker than `fleet`."""
        return await self.history(lambda history: history.model_at(moment, wanted, id), is_light=True)

    async def history(self, question: Callable[[StoredHistory], T], *, is_light: bool = False) -> T:
        return await self._sources.past.ask(self._scope, question, is_light=is_light)

    async def story(self, id: str) -> wire.IncidentStory | None:
        """Returns an incident's story from the history, or else from the present records.

        The link in a notification must work even while the history is behind or unreachable.
        """
        if not (anchor := ids.anchor_of(id)):
            return None
        index = self._sources.incidents
        index.refresh(time.time())
        try:
            return await self.history(lambda history: history.story(id)) or story.of_present(index, anchor, self._scope)
        except Refusal:
            if found := story.of_present(index, anchor, self._scope):
                return found
            raise

    def past_clusters(self) -> list[str]:
        """Returns the visible clusters of the history. It never waits for the database, so the list may lag behind."""
        return list(filter(self._scope.allows_cluster, self._sources.past.clusters()))

    @property
    def stale(self) -> str | None:
        """Tells why the data is stale. A limited person gets a general text, as the real one may name clusters."""
        reason = self._sources.state.stale
        return _STALE if reason and not self._scope.is_everything else reason

    def workers_warning(self, now: float) -> str | None:
        return self._sources.state.freshness.workers_warning(now, self.policy.stale_after)

    def ages(self, now: float) -> list[Age]:
        state, scope = self._sources.state, self._scope
        ages = state.freshness.ages(scope.select(state.roots()), now, self.policy.stale_after)
        if scope.is_everything:
            return ages
        # What follows a colon quotes the collector, which names the namespaces that it cannot watch.
        own = (age for age in ages if scope.allows_cluster(age.cluster))
        return [replace(age, warning=age.warning and age.warning.partition(":")[0]) for age in own]

    @property
    def revision(self) -> str:
        return f"{self._sources.run}-{self._sources.state.revision}-{self._sources.recorder.writes}"

    @property
    def history_state(self) -> dict[str, bool]:
        recorder = self._sources.recorder
        return {
            "lasting": not recorder.database.is_in_memory,
            "filling": recorder.is_filling,
            "behind": recorder.trouble is not None,
        }

    def redacted(self, answer: bytes) -> bytes:
        """Removes the names of other teams' workloads from the hints in a person's own records."""
        return answer if self._scope.is_everything else queues.without_holders(answer)
