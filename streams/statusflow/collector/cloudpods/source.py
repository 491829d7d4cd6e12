"""Reads Cloudpods again and again, and puts what has changed into the backlog.

A reading is used only if it is complete, because an llm that is judged by rows of different ages gets a wrong status.
"""

import asyncio
import logging
import time
from collections.abc import Collection, Iterator, Mapping, Sequence

from statusflow.collector.cloudpods import tables
from statusflow.collector.cloudpods.api import CloudpodsApi
from statusflow.collector.cloudpods.order import in_safe_order
from statusflow.collector.cloudpods.tables import TABLES, Table
from statusflow.collector.kubernetes.discovery.selection import Question
from statusflow.collector.kubernetes.failures import FailureStreak, RequestFailure
from statusflow.collector.kubernetes.inventory.announced import Inventory, deletion
from statusflow.collector.kubernetes.inventory.claims import NameGuard, OtherCluster
from statusflow.collector.kubernetes.inventory.identity import Identity
from statusflow.collector.kubernetes.source import ClusterWatches, Follower
from statusflow.collector.kubernetes.watch.list_watch import rounded_now
from statusflow.collector.kubernetes.watch.states import DISCOVERY
from statusflow.collector.kubernetes.watch.tuning import WatchTuning
from statusflow.engine.route.router import check_identity
from statusflow.errors import StatusflowError, UsageError
from statusflow.ingest.envelopes.cloudpods import RESOURCES, Columns, event_of
from statusflow.ingest.events import Rejected, WatchEvent
from statusflow.settings import Settings

QUESTIONS_AT_MOST = 100
"""How many missing rows of a table are asked about in one reading. More would hold up the changes of the others."""
HIDDEN_SECONDS = 300
"""How long a row that exists, but is not listed, is left alone before it is asked about again."""

log = logging.getLogger(__name__)


class CloudpodsWatches(ClusterWatches):
    """Reads one region as one cluster. The constructor raises `UsageError` for wrong variables or settings."""

    narrowing_hint = "If your role covers only a domain or a project, add --cloudpods-scope"

    def _make_followers(self, settings: Settings, question: Question | None, tuning: WatchTuning) -> Sequence[Follower]:
        if settings.contexts or settings.namespaces or settings.selector or settings.kinds:
            raise UsageError("--context, --namespace, --selector and --kind do not apply to --cloudpods")
        return [_Poller(settings, self, tuning)]


class CloudpodsGuard(NameGuard):
    def __init__(self, name: str, api: CloudpodsApi, inventory: Inventory, codes: Collection[str]) -> None:
        super().__init__(name, inventory, codes)
        self._api = api

    async def identify(self) -> Identity:
        """It needs no request of its own: another installation refuses our token, which brings a new login."""
        region = await self._api.logged_in()
        return Identity(region.uid, servers=frozenset([self._api.account.auth_url]))

    async def _has_a_known_object(self, inventory: Inventory) -> bool | None:
        """Only objects of Kubernetes can be older than the claim to their cluster's name."""
        return False if set(inventory.kinds(self._name)).difference(RESOURCES) else None


class _Poller:
    def __init__(self, settings: Settings, shared: ClusterWatches, tuning: WatchTuning) -> None:
        self._api = CloudpodsApi(settings)
        self.name = settings.cluster
        self.guard: NameGuard = CloudpodsGuard(self.name, self._api, shared.inventory, settings.replace_cluster)
        self.settled = False
        self._inventory, self._backlog, self._states = shared.inventory, shared.backlog, shared.states
        self._scope, self._interval, self._tuning = settings.cloudpods_scope, settings.cloudpods_interval, tuning
        self._login_state = self._states.add(self.name, DISCOVERY, DISCOVERY[1])
        self._table_states = {
            table: self._states.add(
                self.name, table.group_kind, f"{table.plural} in the {self._scope} scope", shows_workloads=True
            )
            for table in TABLES
        }
        self._under_way = self._login_state
        """The state that a failure is counted against."""
        self._ask_again_at: dict[Table, dict[str, float]] = {table: {} for table in TABLES}

    async def run(self) -> None:
        """Ends by cancellation, or with `StatusflowError` if the name stands for another cluster."""
        backoff, streak = self._tuning.backoff(), FailureStreak()
        log.info("%s: reading Cloudpods' llms, servers and containers in the %s scope", self.name, self._scope)
        try:
            while True:
                try:
                    await self._poll()
                except OtherCluster as refusal:
                    raise StatusflowError(refusal.message) from None
                except RequestFailure as failure:
                    streak.add(failure)
                    self._note_failure(failure, routine=streak.is_routine(failure))
                    await backoff.wait(failure.retry_after)
                else:
                    backoff.reset()
                    streak.end()
                    await asyncio.sleep(self._interval)
        finally:
            await self._api.close()

    async def _poll(self) -> None:
        began, events = rounded_now(), list[WatchEvent]()
        self._under_way = self._login_state
        await self._api.renew_if_due()
        await self.guard.confirm()
        listed = {}
        for table in TABLES:
            self._under_way = self._table_states[table]
            listed[table] = await tables.read(self._api, table, self._scope)
        for table, rows in listed.items():
            events += [*self._changes(table, rows), *await self._deletions(table, rows)]
        await self.guard.confirm()  # a login on the way may have led to another installation

        for event in in_safe_order(events):
            await self._backlog.room()
            # The epoch lets a lower version count, as after a restore of Cloudpods' database.
            event.cluster, event.time, event.epoch = self.name, rounded_now(), began
            self._backlog.put(self._inventory.note(self.name, "", event))
            self._states.events[self.name, *event.group_kind, event.type] += 1
        for state in (self._login_state, *self._table_states.values()):
            self._states.works(state)
            state.is_streaming, state.heard = True, began  # what happened since then may not have been read
        self.settled = True

    def _changes(self, table: Table, rows: Mapping[str, Columns]) -> Iterator[WatchEvent]:
        """After a restart no version is known, so all rows are sent once more."""
        for row in rows.values():
            known = self._inventory.get(self.name, table.group_kind, row.id)
            if known and known.version == str(row.update_version):
                continue
            event = event_of(table.group_kind, "MODIFIED" if known else "ADDED", row)
            try:
                check_identity(event)
            except Rejected as rejected:
                self._states.rejected(self.name, table.group_kind, rejected)
            else:
                yield event

    async def _deletions(self, table: Table, rows: Collection[str]) -> list[WatchEvent]:
        """A row is reported deleted only once Cloudpods has said so of that very row."""
        missing, now = self._inventory.missing(self.name, table.group_kind, "", rows), time.monotonic()
        due = self._ask_again_at[table] = {id: self._ask_again_at[table].get(id, 0) for id in missing}
        events, newly_hidden = [], 0
        for id in sorted((id for id in due if due[id] <= now), key=due.__getitem__)[:QUESTIONS_AT_MOST]:
            try:
                is_deleted = await tables.is_deleted(self._api, table, id)
            except RequestFailure as failure:
                # One row that the server cannot show must not stop all reading. The others go first next time.
                self._states.passed_over(self._table_states[table], f"a missing {table.singular}", failure)
                due[id] = now
                break
            if is_deleted:
                events.append(deletion(missing[id]))
            else:
                newly_hidden += not due[id]
                due[id] = now + HIDDEN_SECONDS
        if newly_hidden:
            text = (
                "%s: %d of the %s still exist, but are no longer listed for this user and scope. They keep their status"
            )
            log.warning(text, self.name, newly_hidden, table.plural)
        return events

    def _note_failure(self, failure: RequestFailure, *, routine: bool) -> None:
        for state in self._table_states.values():
            state.is_streaming, state.up = False, state.up and routine
        self._states.failed(self._under_way, failure, routine=routine)
        self.settled = self.settled or not routine
