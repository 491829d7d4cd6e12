"""Finds the targets of a wait, and follows them all with one watch until they have passed, one fails or time is up."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from statusflow import custom_rules
from statusflow._util import retries
from statusflow._util.tasks import together
from statusflow.collector.kubernetes.auth import credentials
from statusflow.collector.kubernetes.discovery import lookup
from statusflow.errors import UsageError
from statusflow.model import wire
from statusflow.model.health import Health
from statusflow.records.derived_fields import health_since, seconds
from statusflow.records.entries import Entry
from statusflow.records.lossless import Lossless
from statusflow.records.read_model import ReadModel
from statusflow.records.selection import RootSelection, filter_for_all
from statusflow.records.text import wording
from statusflow.settings import Settings
from statusflow.sources import open_source
from statusflow.sources.interface import AwaitedRoots
from statusflow.waiting import progress, related_kinds, removed
from statusflow.waiting.finding import Finder, Findings, Target, title_of
from statusflow.waiting.gate import Goal, WaitOutcome
from statusflow.waiting.judge import Standing, TargetJudge
from statusflow.waiting.request import WaitRequest

_CHECK_SECONDS = 0.25
_REST_FOR_EACH_SECOND, _LONGEST_REST = 30, 2
"""Many targets are judged less often, to cost little more than one. Their histories tell what came between."""

_NO_GENERATION = (
    "Kafka may still hold the state from before your edit. Give --generation N, as `kubectl apply -o "
    "jsonpath={.metadata.generation}` prints it, or a kubeconfig. --generation 0 takes any state"
)
_NO_CLUSTER = (
    "-f and --selector need a kubeconfig, to ask the cluster which objects are meant. Kafka's records hold only some "
    "labels, and may lack the newest objects"
)


@dataclass(frozen=True)
class WaitResult:
    passed: bool
    lines: Sequence[str]
    """One for each target if the wait has passed, and otherwise one that says why it has not."""
    records: Sequence[Lossless[wire.Record]] = ()
    """The records of all targets after a pass, of the one that failed, or of those still awaited at the timeout."""


async def wait(
    settings: Settings, request: WaitRequest, goal: Goal, *, timeout: float, on_progress: Callable[[str], None]
) -> WaitResult:
    """Raises only if the wait cannot begin, or Kafka fails."""
    if goal.soak and goal.soak >= timeout:
        raise UsageError("--timeout includes the soak, so it must be longer than --soak")
    if settings.direct and settings.cloudpods:
        raise UsageError("`wait --direct` cannot read Cloudpods. Wait through Kafka, with --generation 0")
    goal = replace(goal, generation=request.generation or 0, started_at=time.time(), timeout=timeout)
    waiter = _Waiter(settings, request, goal, progress.Progress(on_progress))
    with suppress(TimeoutError):
        async with asyncio.timeout(timeout):
            await waiter.run()
    return waiter.result or waiter.result_after(timeout)


class _Waiter:
    def __init__(self, settings: Settings, request: WaitRequest, goal: Goal, told: progress.Progress) -> None:
        self._settings, self._request, self._goal, self._progress = settings, request, goal, told
        self._source, self._rules = open_source(settings), custom_rules.load(settings.rules)
        self._wants_deleted = Health.DELETED in goal.healths
        self._model = ReadModel()
        self._judges: list[TargetJudge] = []
        self._gone: list[str] = []
        """What is said of the targets that a wait for Deleted did not find."""
        self._obstacle = "the cluster has not answered yet"
        """Why the targets are not known."""
        self.result: WaitResult | None = None

    async def run(self) -> None:
        request = self._request
        if self._source.lists_cluster or request.generation is None:
            targets = await self._find()
        else:
            targets = [Target(title_of(one), one) for one in request.named]
        if self.result:
            return
        goal = replace(self._goal, must_last=bool(self._goal.soak) or len(targets) > 1)
        self._judges = [
            TargetJudge(one, goal, self._settings, self._rules, self._source, self._model) for one in targets
        ]
        await together(self._source.follow_roots(self._model, self._awaited(targets)), self._judge_until_decided())

    def result_after(self, timeout: float) -> WaitResult:
        waiting = progress.awaited([judge.standing for judge in self._judges])
        count = f", with {len(waiting):,} of {len(self._judges):,} still awaited" if len(self._judges) > 1 else ""
        why = progress.listed([one.words for one in waiting], "; ") or self._obstacle
        return WaitResult(False, [f"time ran out after {wording.spoken(timeout)}{count}: {why}"], _records(waiting))

    async def _find(self) -> list[Target]:
        """Sets the result if there is nothing to follow."""
        findings = await self._look_until_all_appear()
        targets, missing = findings.targets, findings.missing
        if kinds := findings.without_health:
            counts = ", ".join(f"{kind} ({count})" for kind, count in sorted(kinds.items()))
            self._progress.tell(f"Not waiting for what has no health: {counts}")

        if missing and not self._wants_deleted:
            uids = await removed.recent_uids(self._settings, self._source, missing)
            targets += (Target(title_of(one), replace(one, name=uid)) for one, uid in uids.items())
            if missing := [one for one in missing if one not in uids]:
                self.result = WaitResult(False, [progress.listed([*map(_absence, missing)], "; ")])
        self._gone = [*map(_absence, missing)]
        if not (targets or self.result):
            self.result = WaitResult(True, self._gone) if self._gone else self._result_of_nothing()
        return targets

    async def _look_until_all_appear(self) -> Findings:
        """Looks for the targets until all exist or `appear` is over. A brief outage of the API server is waited out."""

        def tell(obstacle: object) -> None:
            self._obstacle = str(obstacle)
            self._progress.tell(f"{obstacle}. Trying again")

        if not (self._source.lists_cluster or credentials.exist(self._settings)):
            raise UsageError(_NO_GENERATION if self._request.is_only_named else _NO_CLUSTER)
        finder = Finder(self._settings, self._rules, self._request, wants_deleted=self._wants_deleted)
        while True:
            findings = await retries.until_done(
                finder.look, outlast=lambda error: isinstance(error, lookup.ServerUnavailable), tell=tell
            )
            left = self._goal.started_at + self._request.appear - time.time()
            if self._wants_deleted or not findings.missing or left <= 0:
                return findings
            tell(progress.listed([*map(_absence, findings.missing)], "; "))
            await asyncio.sleep(min(left, retries.PAUSE_SECONDS))

    def _result_of_nothing(self) -> WaitResult:
        request = self._request
        if request.declared or not request.selector:
            matching = f" that matches {request.selector.text}" if request.selector else ""
            return WaitResult(False, [f"the manifests hold nothing{matching} with a health to wait for"])
        namespace = f"the namespace {request.namespace}" if request.namespace else "the context's namespace"
        place = "any namespace" if request.all_namespaces else namespace
        return WaitResult(self._wants_deleted, [f"nothing with a health matches {request.selector.text} in {place}"])

    def _awaited(self, targets: Sequence[Target]) -> AwaitedRoots:
        found, registry = [one.found for one in targets if one.found], self._rules.registry
        kinds = {one.resource.group_kind for one in found}
        needs = {each for kind in kinds for each in related_kinds.kinds_that_explain(kind, registry, is_well=True)}
        return AwaitedRoots(filter_for_all([one.selection for one in targets]), found, needs)

    async def _judge_until_decided(self) -> None:
        while not self._model.caught_up:
            await self._model.news(_CHECK_SECONDS)
        # If this machine's clock is slow, the workers' last report is closer to the real start of the wait.
        began = max(self._goal.started_at, self._model.freshness.workers_heard + 0.001)
        while True:
            used, revision = time.thread_time(), self._model.revision
            standings = await self._judge(self._judges, began)
            if failed := [judge for judge in self._judges if judge.standing.outcome is WaitOutcome.FAILED]:
                await self._fail(failed[0], began)
                return
            if self._model.revision != revision:
                continue  # a judge has asked the API server, and the others saw records from before that
            if len(standings) > 1 and not progress.awaited(standings):
                standings = self._confirm_together(standings)
            if not progress.awaited(standings):
                self.result = WaitResult(True, [*self._gone, *(one.words for one in standings)], _records(standings))
                return
            self._progress.tell_of(standings)
            pause = min(_REST_FOR_EACH_SECOND * (time.thread_time() - used), _LONGEST_REST)
            await asyncio.gather(self._model.news(_CHECK_SECONDS), asyncio.sleep(pause))

    async def _judge(self, judges: Sequence[TargetJudge], began: float) -> list[Standing]:
        candidates: defaultdict[str | None, list[Entry]] = defaultdict(list)
        for root in self._model.roots():
            for word in {root.name, root.uid}:
                candidates[word].append(root)
        return [await judge.judge(candidates[judge.target.selection.name], began) for judge in judges]

    def _confirm_together(self, standings: Sequence[Standing]) -> list[Standing]:
        """Checks that all targets were healthy at one moment. The collector of an early one may have stopped since."""
        last = max((seconds(health_since(record.value)) for record in _records(standings)), default=0)
        return [judge.confirm(min(last, time.time())) for judge in self._judges]

    async def _fail(self, judge: TargetJudge, began: float) -> None:
        self.result = WaitResult(False, [judge.standing.words], _records([judge.standing]))
        if judge.standing.record and self._source.lists_cluster:
            # The verdict stands, but a log that is being read may give it a better cause.
            await self._source.take_in_evidence()
            (explained,) = await self._judge([judge], began)
            if explained.outcome is WaitOutcome.FAILED:
                self.result = WaitResult(False, [explained.words], _records([explained]))


def _records(standings: Sequence[Standing]) -> list[Lossless[wire.Record]]:
    return [one.record for one in standings if one.record]


def _absence(selection: RootSelection) -> str:
    place = f"the namespace {selection.namespace}" if selection.namespace else "the cluster"
    return f"{title_of(selection)} does not exist in {place}"
