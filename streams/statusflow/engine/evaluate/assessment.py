"""Shows one root to the diagnosis, and keeps what the rules remember in its status row."""

from collections.abc import Sequence
from typing import Any

import msgspec

from statusflow.diagnosis import episodes, last_resort
from statusflow.diagnosis.merge import Assessment, merge
from statusflow.diagnosis.rule import PodChange, RuleContext
from statusflow.diagnosis.runner import Run, run_rules
from statusflow.engine.evaluate.change_detection import is_stuck
from statusflow.engine.evaluate.evaluation import Trigger
from statusflow.engine.policy import Policy
from statusflow.engine.state import interning
from statusflow.engine.state.child_index import ChildIndex, child_of
from statusflow.engine.state.facts import AnyChildFacts, RootFacts
from statusflow.engine.state.objects import Move
from statusflow.engine.state.rows import StatusRow
from statusflow.kinds.children.findings import Origin
from statusflow.kinds.children.pod_facts import PodFacts
from statusflow.kinds.resolver import OwnWords
from statusflow.model.health import QUIET, Health


class _LastRun(msgspec.Struct, gc=False):
    """The last run of the rules, with what it depended on besides the indexes."""

    run: Run
    root: RootFacts
    states: dict[str, bytes]
    health: Health
    reason: str
    causes: object


def assess(
    status: StatusRow,
    root: RootFacts,
    children: ChildIndex,
    context: RuleContext[Any],
    own_words: OwnWords | None,
    trigger: Trigger,
    policy: Policy,
) -> Assessment:
    last, verdict = children.last_run, context.verdict
    is_current = (
        last is not None
        and not trigger.ticked
        and last.root is root
        and last.states is status.rule_states
        and (last.health, last.reason, last.causes) == (verdict.health, verdict.reason, verdict.causes)
    )
    run = run_rules(context, children.take_touched(), children.occupied, last.run if is_current else None)
    found = merge(context, run)
    if found.health not in QUIET:
        origin = Origin(root.resource.kind, root.resource.name)
        stuck = found.can_become_stuck and is_stuck(status, found.health, trigger, policy)
        last_resort.explain(context, found, origin, own_words, is_stuck=stuck)
    episodes.keep_best_cause(context, found)

    if context.states is not status.rule_states:
        status.rule_states = interning.shared_states(context.states)
    children.last_run = _LastRun(run, root, status.rule_states, verdict.health, verdict.reason, verdict.causes)
    return found


def pod_changes(moves: Sequence[Move]) -> list[PodChange]:
    changes = []
    for row, old, new in moves:
        before, after = _pod(old), _pod(new)
        if facts := after or before:
            changes.append(PodChange(child_of(row, facts), row.time, before, after, row.fact.version.deleted))
    return changes


def _pod(facts: AnyChildFacts | None) -> PodFacts | None:
    return facts if isinstance(facts, PodFacts) else None
