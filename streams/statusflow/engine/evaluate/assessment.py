"""Runs the diagnosis rules for one root, and stores their states in its status row."""

from collections.abc import Sequence
from typing import Any

import msgspec

from statusflow.diagnosis import best_cause, last_resort
from statusflow.diagnosis.merge import Assessment, merge
from statusflow.diagnosis.rule import Input, PodChange, RuleContext
from statusflow.diagnosis.runner import Plan, plan, run_rules
from statusflow.engine.evaluate.evaluation import Trigger
from statusflow.engine.evaluate.last_run import LastRun, as_rules_see_it
from statusflow.engine.evaluate.stuck import is_stuck
from statusflow.engine.policy import Policy
from statusflow.engine.state import interning
from statusflow.engine.state.child_index import ChildIndex, child_of
from statusflow.engine.state.facts import RootFacts
from statusflow.engine.state.objects import Move
from statusflow.engine.state.rows import ObjectRow, StatusRow
from statusflow.kinds.children.findings import Origin
from statusflow.kinds.children.pod_facts import PodFacts
from statusflow.kinds.clock import Clock
from statusflow.kinds.declaration import Kind
from statusflow.kinds.resolver import Context, Verdict
from statusflow.model.health import QUIET, Health


class Assessor(msgspec.Struct, gc=False):
    """Holds what the rules need to judge one root for one fact or tick."""

    policy: Policy
    kind: Kind
    status: StatusRow
    row: ObjectRow
    root: RootFacts
    children: ChildIndex
    moves: Sequence[Move]
    trigger: Trigger

    def keeps_opinions(self, last: LastRun) -> bool:
        """Runs the rules whose inputs changed since a settled run, and returns whether every opinion is the same.

        If so, the record stays as it is, and only the rules' states are updated. If not, nothing is changed.
        """
        status, children = self.status, self.children
        planned, proven = self._plan(last.verdict), max(status.first_seen, status.reviewed_at)
        context = self._context(last.verdict, Clock(proven, proven), ())
        if run_rules(context, planned, children.touched, last.run) != last.run:
            return False
        if context.states is not last.states:
            status.rule_states = last.states = interning.shared_states(context.states)
            planned = self._plan(last.verdict)
        last.plan = planned
        children.forget_touched()
        return True

    def assess(self, verdict: Verdict, resolving: Context[Any], replaced: Sequence[PodChange]) -> Assessment:
        """Runs the rules, and merges their opinions with the resolver's verdict."""
        status, children, last = self.status, self.children, self._last_run()
        if not children.last_run and (replaced or any(old for _, old, _ in self.moves)):
            children.touch_everything()  # the index was built after those children had changed or left
        context, for_rules = self._context(verdict, resolving.clock, replaced), as_rules_see_it(verdict)
        earlier = last.run if last and last.verdict == for_rules else None
        planned = self._plan(verdict)
        run = run_rules(context, planned, children.touched, earlier)
        children.forget_touched()

        found = merge(context, run.values())
        if found.health is Health.PROGRESSING and (found.advanced_at or 0) > (status.waiting_since or 0):
            status.waiting_since = None
        if found.health not in QUIET:
            origin = Origin(self.root.resource.kind, self.root.resource.name)
            stuck = found.can_become_stuck and is_stuck(status, found.health, self.trigger, self.policy)
            last_resort.explain(context, found, origin, resolving, is_stuck=stuck)
        best_cause.keep_best_cause(context, found)

        if context.states is not status.rule_states:
            status.rule_states = interning.shared_states(context.states)
        children.last_run = LastRun(run, planned, self.root, status.rule_states, for_rules)
        return found

    def _last_run(self) -> LastRun | None:
        """Returns the last run, unless the root or the rules' states have changed since, or a timer has fired."""
        last: LastRun | None = self.children.last_run
        is_current = last and last.root is self.root and last.states is self.status.rule_states
        return last if is_current and not self.trigger.ticked else None

    def _plan(self, verdict: Verdict) -> Plan:
        present: list[object] = [*self.children.touched, *self.children.occupied, *self.status.rule_states]
        if self.kind.is_job:
            present.append(Input.JOB)
        if self.root.activity.scheduled_at:
            present.append(Input.SCHEDULE)
        if verdict.causes:
            present.append(Input.OWN_CAUSES)
        return plan(frozenset(present))

    def _context(self, verdict: Verdict, clock: Clock, replaced: Sequence[PodChange]) -> RuleContext[Any]:
        return RuleContext(
            self.kind,
            self.root,
            self.row.time,
            verdict,
            self.children,
            pod_changes(self.moves),
            replaced,
            self.status.first_seen,
            self.trigger.time,
            clock,
            self.policy.durations,
            self.status.rule_states,
            verdict.health,
        )


def pod_changes(moves: Sequence[Move]) -> list[PodChange]:
    changes = []
    for row, old, new in moves:
        before, after = old if isinstance(old, PodFacts) else None, new if isinstance(new, PodFacts) else None
        if facts := after or before:
            changes.append(PodChange(child_of(row, facts), row.time, before, after, row.fact.version.deleted))
    return changes
