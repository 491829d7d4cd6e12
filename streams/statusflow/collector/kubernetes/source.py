"""Keeps a watch running for every chosen kind of every cluster, as kinds come and go."""

import asyncio
import logging
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from functools import partial
from itertools import groupby
from typing import Protocol

from statusflow._util import retries, wall_clock
from statusflow._util.tasks import together
from statusflow.collector.kubernetes.auth import credentials
from statusflow.collector.kubernetes.discovery.selection import KindSelection, Question
from statusflow.collector.kubernetes.discovery.served_kinds import ApiResource, Discovery, ServedKinds
from statusflow.collector.kubernetes.evidence.lookups import Lookups
from statusflow.collector.kubernetes.evidence.sender import EvidenceSender
from statusflow.collector.kubernetes.failures import FailureStreak, Reason, RequestFailure
from statusflow.collector.kubernetes.inventory.announced import Inventory
from statusflow.collector.kubernetes.inventory.claims import ClaimStore, KubernetesGuard, NameGuard, OtherCluster
from statusflow.collector.kubernetes.inventory.identity import IdentifiedApi
from statusflow.collector.kubernetes.selector.selector_filter import SelectorFilter
from statusflow.collector.kubernetes.watch.backlog import Backlog
from statusflow.collector.kubernetes.watch.digests import KeyedDigests
from statusflow.collector.kubernetes.watch.heartbeats import Heartbeats
from statusflow.collector.kubernetes.watch.list_watch import Cluster, Watch, rounded_now
from statusflow.collector.kubernetes.watch.states import DISCOVERY, WatchState, WatchStates
from statusflow.collector.kubernetes.watch.tuning import USUAL, WatchTuning
from statusflow.engine.route.intake import Rules
from statusflow.errors import StatusflowError
from statusflow.ingest.events import GroupKind
from statusflow.kinds.declaration import EVENT, NODE, POD
from statusflow.settings import Settings

_POLL_SECONDS = 0.02

log = logging.getLogger(__name__)


class Follower(Protocol):
    """Keeps the backlog supplied with the events of one cluster."""

    name: str
    guard: NameGuard
    settled: bool
    """The cluster has been listed once, as far as it would answer."""

    async def run(self) -> None: ...


class ClusterWatches:
    """Watches all clusters. Read `backlog` while `run` is running.

    The constructor raises `UsageError` for a wrong kubeconfig or choice of kinds.
    """

    narrowing_hint = "If your role covers only some namespaces, add --namespace"

    def __init__(
        self, settings: Settings, rules: Rules, question: Question | None = None, tuning: WatchTuning = USUAL
    ) -> None:
        self.rules = rules
        self.inventory = Inventory()
        self.backlog = Backlog(tuning.backlog_bytes)
        self.states = WatchStates()
        self._patience = tuning.lookups.question_patience
        self._watchers: list[_ClusterWatcher] = []
        self._followers = self._make_followers(settings, question, tuning)
        self.clusters = [follower.name for follower in self._followers]
        self.heartbeats = Heartbeats(self.states, self.backlog, self.clusters, settings.selector or "")

    def _make_followers(self, settings: Settings, question: Question | None, tuning: WatchTuning) -> Sequence[Follower]:
        """Makes one for each Kubernetes cluster. A source of another system overrides this."""
        rules = self.rules
        selection = KindSelection(settings, rules, question)
        shared = self.inventory, self.backlog, self.states, selection.warnings_only
        asked_names = question.names if question else None
        for target in credentials.targets(settings, tuning.account_folder):
            api = IdentifiedApi(target, tuning)
            guard = KubernetesGuard(target.cluster, api, selection, self.inventory, settings.replace_cluster)
            sender = EvidenceSender(target.cluster, self.inventory, self.backlog)
            lookups = Lookups(target.cluster, api, sender, rules, settings.logs or "signature", asked_names)
            selector_filter = SelectorFilter(selection.selector, rules)
            cluster = Cluster(target.cluster, api, guard, selector_filter, lookups, KeyedDigests(rules), *shared)
            self._watchers.append(_ClusterWatcher(cluster, selection, self._end_if_all_are_refused))
        return self._watchers

    def keep_claims_in(self, claims: ClaimStore) -> None:
        """Call it before `run`, so that a name stands for the same real cluster as in earlier runs.

        Nothing of a cluster reaches `backlog` until its claim is stored. Without this call, claims last for one run.
        """
        for follower in self._followers:
            follower.guard.claims = claims

    async def confirm_names(self, names: Collection[str], against: Inventory | None = None) -> None:
        """Checks these clusters once each answers. Raises `StatusflowError` if one is refused.

        They are checked against their claims, or against the given objects, which were stored without a claim.
        """
        for guard in (follower.guard for follower in self._followers if follower.name in names):
            try:
                await retries.until_done(
                    guard.confirm if against is None else partial(guard.confirm_against, against),
                    outlast=lambda error: isinstance(error, RequestFailure) and not isinstance(error, OtherCluster),
                )
            except OtherCluster as refusal:
                raise StatusflowError(refusal.message) from None

    async def run(self) -> None:
        """Ends by cancellation, with `UsageError`, or with `StatusflowError` once every cluster is refused its name."""
        await together(*(follower.run() for follower in self._followers))

    async def finish_lookups(self) -> None:
        """Waits briefly for the look-ups that could change the answer to the question, if any is pending."""
        every = [watcher.cluster.lookups for watcher in self._watchers]
        for lookups in every:
            lookups.queue_due()
        with suppress(TimeoutError):
            async with asyncio.timeout(self._patience):
                while any(lookups.is_pending for lookups in every):
                    await asyncio.sleep(_POLL_SECONDS)

    @property
    def evidence_count(self) -> int:
        """How many pieces of evidence have been put into `backlog`."""
        return sum(watcher.cluster.lookups.sender.count for watcher in self._watchers)

    def lookup_counts(self) -> dict[tuple[str, str, str], int]:
        """Counts the look-ups that have ended, by cluster, topic and outcome."""
        return {
            (watcher.name, topic.value, outcome.value): count
            for watcher in self._watchers
            for (topic, outcome), count in watcher.cluster.lookups.scheduler.outcomes.items()
        }

    def _end_if_all_are_refused(self) -> None:
        refusals = [watcher.refusal.message for watcher in self._watchers if watcher.refusal]
        if len(refusals) == len(self._watchers):
            raise StatusflowError("; ".join(refusals))

    @property
    def settled(self) -> bool:
        """Tells whether each cluster has been listed once, as far as it would answer."""
        return all(follower.settled for follower in self._followers)

    @property
    def has_prospects(self) -> bool:
        """Tells whether something is being watched, or will be once its CRD is installed."""
        return any(watcher.unmatched for watcher in self._watchers) or any(map(self.states.is_watching, self.clusters))


class _ClusterWatcher:
    def __init__(self, cluster: Cluster, selection: KindSelection, on_refusal: Callable[[], None]) -> None:
        self.cluster, self.name, self.guard = cluster, cluster.name, cluster.guard
        self.settled = False
        self.refusal: OtherCluster | None = None
        self._on_refusal = on_refusal
        self._selection = selection
        self._state = cluster.states.add(cluster.name, DISCOVERY, DISCOVERY[1])
        self._running: dict[ApiResource, list[tuple[Watch, asyncio.Task[None]]]] = {}
        self._watched: set[GroupKind] = set()
        self.unmatched: dict[str, WatchState] = {}
        self._absent_since: dict[GroupKind, float] = {}

    async def run(self) -> None:
        try:
            async with asyncio.TaskGroup() as tasks:
                tasks.create_task(self.cluster.lookups.run())
                await self._follow(tasks)
        except ExceptionGroup as group:
            raise group.exceptions[0] from None
        finally:
            await self.cluster.api.close()

    async def _follow(self, tasks: asyncio.TaskGroup) -> None:
        discovery, backoff, streak = Discovery(self.cluster.api), self.cluster.api.tuning.backoff(), FailureStreak()
        while True:
            try:
                served = await discovery.ask()
                await self.cluster.guard.confirm()
            except RequestFailure as failure:
                if isinstance(failure, OtherCluster):
                    self.refusal = failure
                    self.cluster.lookups.requests.is_stopped = True
                    self._on_refusal()
                    await self._stop({}, ServedKinds())
                streak.add(failure)
                routine = streak.is_routine(failure)
                self.cluster.states.failed(self._state, failure, routine=routine)
                self._absent_since.clear()
                self.settled = self.settled or not routine
                await backoff.wait(failure.retry_after)
                continue
            backoff.reset()
            streak.end()
            self.refusal = None
            self.cluster.lookups.requests.is_stopped = False
            self._note_answer(served)
            chosen, unmatched = self._selection.choose(served.resources.values())
            self._note_unmatched(unmatched)
            await self._stop(chosen, served)
            if new := [resource for resource in chosen.values() if resource not in self._running]:
                await together(self._start(tasks, new), self._keep_hearing(discovery))
            await self._report_vanished(served)
            self.cluster.states.tell_of_declined(self.cluster.name)
            self.cluster.lookups.note_all_listed()
            self.settled = True
            await asyncio.sleep(discovery.interval)

    async def _keep_hearing(self, discovery: Discovery) -> None:
        """A first list may hang for a minute, and meanwhile the heartbeats must go on for the kinds that work."""
        while True:
            await asyncio.sleep(discovery.interval)
            with suppress(RequestFailure):
                await discovery.ask()
                await self.cluster.guard.confirm()
                self._state.heard = wall_clock.now()

    def _note_answer(self, served: ServedKinds) -> None:
        # Only groups that statusflow knows count, since a broken metrics API is common. With --kind, the failure is
        # reported as a name without a match.
        if self._selection.has_defaults and (unsure := sorted(served.unsure & self._selection.known_groups)):
            text = f"the server cannot tell the kinds of {', '.join(group or 'the core group' for group in unsure)}"
            self.cluster.states.failed(self._state, RequestFailure(Reason.SERVER_ERROR, text))
        else:
            self.cluster.states.works(self._state)

    def _note_unmatched(self, names: list[str]) -> None:
        states = self.cluster.states
        for name in [name for name in self.unmatched if name not in names]:
            states.remove(self.unmatched.pop(name))
        for name in names:
            if name not in self.unmatched:
                kind, _, group = name.partition(".")
                self.unmatched[name] = states.add(self.cluster.name, (group, kind), "--kind")
            text = f"the cluster serves no {name}. It will be watched once it does"
            states.failed(self.unmatched[name], RequestFailure(Reason.NOT_SERVED, text))

    async def _stop(self, chosen: dict[GroupKind, ApiResource], served: ServedKinds) -> None:
        """Stops watching a kind whose CRD was removed, or that the server now prefers in another version."""
        for resource in list(self._running):
            successor = chosen.get(resource.group_kind)
            if successor == resource or (successor is None and resource.group in served.unsure):
                continue
            log.info("%s: no longer watching %s in %s", self.cluster.name, resource.name, resource.version)
            for watch, task in self._running.pop(resource):
                task.cancel()
                await asyncio.wait([task])
                self.cluster.states.remove(watch.state)

    async def _start(self, tasks: asyncio.TaskGroup, new: list[ApiResource]) -> None:
        cluster, first = self.cluster, not self._watched
        self.settled = self.settled and not first
        self._watched.update(resource.group_kind for resource in new)
        log.info("%s: watching %s at %s", cluster.name, ", ".join(sorted(r.name for r in new)), cluster.api.server)
        if first:
            self._warn_of_missing_kinds()

        new.sort(key=self._selection.round_of)
        # All are made now, so that the heartbeats name those that wait for their round as behind.
        watches = {one: [Watch(cluster, scope) for scope in self._selection.scopes(one)] for one in new}
        for _, resources in groupby(new, key=self._selection.round_of):
            started = []
            for resource in resources:
                self._running[resource] = [(watch, tasks.create_task(watch.run())) for watch in watches[resource]]
                started += [watch.state for watch in watches[resource]]
            await self._await_first_lists(started)

    async def _await_first_lists(self, states: list[WatchState]) -> None:
        for state in states:
            if self._selection.is_needed(state.group_kind):
                await state.settled.wait()
        with suppress(TimeoutError):
            async with asyncio.timeout(self.cluster.api.tuning.patience):
                for state in states:
                    await state.settled.wait()

    def _warn_of_missing_kinds(self) -> None:
        name = self.cluster.name
        if POD not in self._watched:
            log.warning("%s: --kind leaves out Pods, so no status will name a Pod as its cause", name)
        elif EVENT not in self._watched:
            lost = "" if NODE in self._watched else " Nor will a lost Node, unless it names events or nodes."
            text = "%s: --kind leaves out events, so a failed mount, probe or creation of a Pod will be no cause.%s"
            log.warning(text, name, lost)

    async def _report_vanished(self, served: ServedKinds) -> None:
        """Reports the objects of a removed CRD as deleted. There is no list left to compare the inventory with."""
        cluster, now = self.cluster, asyncio.get_running_loop().time()
        self._absent_since = {
            group_kind: self._absent_since.get(group_kind, now)
            for group_kind in cluster.inventory.kinds(cluster.name)
            if group_kind not in served.resources and group_kind[0] not in served.unsure
        }
        for (group, kind), since in self._absent_since.items():
            stand_in = ApiResource(group, "", kind, f"{kind.lower()}s", namespaced=True, has_status=True)
            wanted = (group, kind) in self._watched or self._selection.choose([stand_in])[0]
            if wanted and now - since >= cluster.api.tuning.absence:
                for namespace in self._selection.namespaces(stand_in):
                    cluster.selector_filter.keep_only((group, kind), namespace, ())
                    gone = cluster.inventory.missing(cluster.name, (group, kind), namespace, ())
                    await cluster.announce_deleted((group, kind), gone, rounded_now())
