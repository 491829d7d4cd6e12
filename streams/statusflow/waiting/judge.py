"""Decides on one target of a wait, but never on data that may be outdated."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace

from statusflow.collector.kubernetes.selector.label_selector import LabelSelector
from statusflow.engine.route.intake import Rules
from statusflow.errors import StatusflowError, UsageError
from statusflow.ingest.events import GroupKind, qualified_name
from statusflow.kinds.declaration import NAMESPACE
from statusflow.model import wire
from statusflow.model.health import WELL, Health
from statusflow.records.derived_fields import seconds
from statusflow.records.entries import Entry
from statusflow.records.heartbeats import WatchedRoot
from statusflow.records.lossless import Lossless
from statusflow.records.read_model import ReadModel
from statusflow.records.text import wording
from statusflow.settings import Settings
from statusflow.sources.interface import LiveSource
from statusflow.waiting import related_kinds, removed
from statusflow.waiting.finding import Target
from statusflow.waiting.gate import Gate, Goal, WaitDecision, WaitOutcome
from statusflow.waiting.soak import Soak


@dataclass(frozen=True)
class Standing:
    """The present result of the wait for one target."""

    title: str
    outcome: WaitOutcome
    words: str
    record: Lossless[wire.Record] | None = None
    is_ready: bool = False
    """It has the wanted health, although it may have yet to soak, or the data may have yet to be confirmed."""


class TargetJudge:
    def __init__(
        self, target: Target, goal: Goal, settings: Settings, rules: Rules, source: LiveSource, model: ReadModel
    ) -> None:
        self.target = target
        self.standing = Standing(target.title, WaitOutcome.WAITING, f"nothing is known of {target.title} yet")
        self._goal = goal
        if found := target.found:
            least, tolerated = max(goal.generation, found.generation), target.tolerated if goal.wants_well else ()
            self._goal = replace(self._goal, generation=least, edited_at=found.edited_at, tolerated=tolerated)
        self._settings, self._rules, self._source, self._model = settings, rules, source, model
        self._wanted = target.selection.filter()
        self._gates: dict[str, tuple[Gate, Soak]] = {}
        """One pair for each uid, so that the states of an earlier root of the same name do not count."""
        self._last: tuple[Entry, Lossless[wire.Record], WatchedRoot] | None = None
        self._end: WaitDecision | None = None
        """How the root ended, if only the API server could tell."""
        self._unwatched_since: float | None = None

    async def judge(self, candidates: Sequence[Entry], began: float) -> Standing:
        """`candidates` are the roots with the target's name or uid. The data must reach at least to `began`."""
        root = self._the_root(candidates)
        self.standing = await (self._judge_root(root, began) if root else self._judge_absence(began))
        return self.standing

    def confirm(self, moment: float) -> Standing:
        """Withdraws a pass unless the data is known to be complete up to that moment."""
        if self._last and (doubt := self._doubt(self._last[2], moment)):
            self.standing = self._doubted(self.standing, self._last[2], doubt)
        return self.standing

    async def _judge_root(self, root: Entry, began: float) -> Standing:
        if not self._last or self._last[0] is not root:  # decoding is most of what a look at a target would cost
            record = root.lossless()
            kind = root.group, root.kind
            self._last = root, record, self._subject(root.cluster, kind, root.namespace, root.name, record.value)
        (_, record, subject), (gate, soak), now = self._last, self._gates_of(root.uid), time.time()

        assurance, lately = self._model.freshness.assurance(subject, began), now - self._settings.stale_after
        decision = gate.judge(record, now, assurance.steady_since)
        is_ready = decision.outcome is WaitOutcome.PASSED
        if self._goal.soak:
            is_watched = not self._doubt(subject, max(began, lately))
            decision = soak.judge(decision, record, now, min(now, assurance.watched_since) if is_watched else None)

        # Data that may be outdated decides nothing, and a delay does not run out while nothing is watching.
        is_decided = decision.outcome is not WaitOutcome.WAITING
        if doubt := self._doubt(subject, max(began, decision.due) if is_decided else lately):
            return self._doubted(_standing(decision, is_ready), subject, doubt)
        if decision.outcome is WaitOutcome.FAILED and decision.record.value.health == Health.DELETED:
            decision = await self._ask_how_it_ended() or decision
        return _standing(decision, is_ready)

    def _doubt(self, subject: WatchedRoot, since: float) -> str | None:
        """Tells why the record may lack something that happened before that time."""
        reason = self._source.outage(self._model) or self._model.freshness.assurance(subject, since).doubt
        return reason and (self._model.stale or reason)

    def _doubted(self, standing: Standing, subject: WatchedRoot, doubt: str) -> Standing:
        # A quiet cluster answers only every few seconds, so with working watches a short wait for that is normal.
        is_normal = self._source.lists_cluster and not self._doubt(subject, time.time() - self._settings.stale_after)
        why = " (waiting for the cluster to confirm that)" if is_normal else f", but that may be outdated: {doubt}"
        return replace(standing, outcome=WaitOutcome.WAITING, words=standing.words + why)

    async def _judge_absence(self, began: float) -> Standing:
        """With --direct the cluster has been listed, so a root without a record will get none."""
        title, found, model = self.target.title, self.target.found, self._model
        waiting = replace(self.standing, outcome=WaitOutcome.WAITING, is_ready=False)
        if not found:
            return replace(waiting, words=model.stale or waiting.words)
        subject = self._subject(found.cluster, found.resource.group_kind, found.namespace, found.name, None)
        if not self._source.lists_cluster:
            return self._judge_unwatched(subject) or replace(
                waiting, words=model.stale or f"nothing is known of {title} yet"
            )
        if doubt := self._doubt(subject, began):
            return replace(waiting, words=doubt)
        if Health.DELETED in self._goal.healths:
            return Standing(title, WaitOutcome.PASSED, f"{title} is gone", is_ready=True)
        if decision := await self._ask_how_it_ended():
            return _standing(decision)
        raise StatusflowError(f"{title} has no record. It is gone, or a part: wait for what owns it")

    def _judge_unwatched(self, subject: WatchedRoot) -> Standing | None:
        """A manifest may hold a kind that never reaches Kafka. The grace lets a collector discover a new CRD."""
        if self.target.is_named or not self._model.freshness.is_unwatched(subject):
            self._unwatched_since = None
            return None
        self._unwatched_since = self._unwatched_since or time.time()
        is_over = time.time() >= self._unwatched_since + self._goal.grace
        title, kind = self.target.title, qualified_name(subject.group_kind)
        words = f"no collector watches {title}. Have `collect` watch it, or add --direct or --skip {kind}"
        return Standing(title, WaitOutcome.FAILED if is_over else WaitOutcome.WAITING, words)

    async def _ask_how_it_ended(self) -> WaitDecision | None:
        if not self._end and (found := self.target.found):
            record = await removed.last_state(self._settings, self._rules, found)
            self._end = Gate(self._goal).judge_finish(record) if record else None
        return self._end

    def _gates_of(self, uid: str) -> tuple[Gate, Soak]:
        if uid not in self._gates:
            goal = replace(self._goal, is_by_uid=uid == self.target.selection.name)
            self._gates[uid] = Gate(goal), Soak(goal)
        return self._gates[uid]

    def _subject(
        self, cluster: str, kind: GroupKind, namespace: str, name: str, record: wire.Snapshot | None
    ) -> WatchedRoot:
        def is_selected_by(selector: str) -> bool:
            return not self.target.found or LabelSelector(selector).matches(self.target.found.labels)

        is_well = not record or record.health in (*WELL, Health.DELETED)
        explaining = related_kinds.kinds_that_explain(kind, self._rules.registry, is_well=is_well)
        place = name if kind == NAMESPACE else namespace
        updated = seconds(record.updated) if record else 0
        return WatchedRoot(cluster, kind, place, explaining, is_selected_by, updated, self._source.lists_cluster)

    def _the_root(self, candidates: Sequence[Entry]) -> Entry | None:
        """Finds the latest root of that name."""
        fitting = self._wanted.select(candidates)
        live = [root for root in fitting if root.health is not Health.DELETED]
        if len(places := sorted({f"{root.cluster}/{root.namespace}/{root.group}" for root in live})) > 1:
            raise UsageError(
                f"{self.target.title} is ambiguous: {', '.join(places[:10])}. Add --namespace or --cluster"
            )
        return max(live or fitting, key=lambda root: root.recency, default=None)


def _standing(decision: WaitDecision, is_ready: bool = False) -> Standing:
    title, has_passed = wording.title_of(decision.record.value.resource), decision.outcome is WaitOutcome.PASSED
    return Standing(title, decision.outcome, f"{title} is {decision.words}", decision.record, is_ready or has_passed)
