"""Runs the rules for one root.

A rule is skipped while it has nothing to look at, which is true of most rules for most roots. A rule whose inputs have
not changed is skipped too, and keeps its last opinion.
"""

from collections.abc import Callable, Collection, Mapping
from functools import lru_cache
from typing import Any, NamedTuple

import msgspec

from statusflow.diagnosis import errors_in_rules, merge
from statusflow.diagnosis.registry import RULES
from statusflow.diagnosis.rule import NO_OPINION, Input, Opinion, Rule, RuleContext, with_state
from statusflow.kinds.children.indexes import Index, Lookup, Sum, SumChange
from statusflow.model.health import QUIET, UNWELL, Health

_INPUTS = [one.of if isinstance(one, SumChange) else one for rule in RULES for one in (*rule.watches, *rule.consults)]
LOOKUPS = list(dict.fromkeys(one for one in _INPUTS if isinstance(one, Index | Sum)))
_WATCHED_WHILE_WELL = frozenset[object](
    one for rule in RULES if Input.UNWELL not in rule.consults for one in rule.watches
)

Run = Mapping[Rule[Any], Opinion]
"""The opinions of one run. They are kept in memory only, so the first run after a recovery calls each rule again."""


class _Step(NamedTuple):
    rule: Rule[Any]
    evaluate: Callable[[RuleContext[Any]], Opinion]
    inputs: frozenset[object]
    rests_while: Collection[Health]


class Plan(msgspec.Struct, frozen=True):
    """The rules that have something to look at, in their order."""

    steps: list[_Step]
    wakers_while_well: frozenset[object]
    """While the root is neither Degraded nor Failed, only a change of one of these makes any rule run."""


@lru_cache(maxsize=1024)
def plan(present: frozenset[object]) -> Plan:
    """Returns the rules that are awake.

    `present` holds the inputs that are not empty or have just changed, and the names of the rules that have a state.
    """
    present |= {Input.ROOT}
    steps = []
    for rule in RULES:
        watched = (one.name if isinstance(one, Rule) else one for one in (rule, *rule.watches))
        if rule.evaluate and not present.isdisjoint(watched):
            inputs = frozenset((*rule.watches, *rule.consults, *rule.after))
            steps.append(_Step(rule, rule.evaluate, inputs, _rests_while(inputs)))
    looked_at = (one for step in steps if Input.UNWELL not in step.inputs for one in step.inputs)
    return Plan(steps, _WATCHED_WHILE_WELL.union(looked_at))


def _rests_while(inputs: frozenset[object]) -> Collection[Health]:
    """Returns the healths during which a rule with these inputs is skipped."""
    if Input.UNWELL in inputs:
        return set(Health).difference(UNWELL)
    return QUIET if Input.HEALTH in inputs and Input.ROOT not in inputs else ()


def run_rules(
    context: RuleContext[Any], planned: Plan, touched: Collection[Lookup | SumChange], last: Run | None
) -> Run:
    """Runs the planned rules. It leaves the merged health in `context.health`, and new states in `context.states`.

    `last` must be None if the root, its verdict or the time has changed since that run.
    """
    opinions = {}
    changed: set[object] = set(touched)
    for rule, evaluate, inputs, rests_while in planned.steps:
        if context.health in rests_while:
            continue
        earlier = NO_OPINION if last is None else last.get(rule, NO_OPINION)
        if last is not None and inputs.isdisjoint(changed):
            opinion = msgspec.structs.replace(earlier, crash=None) if earlier.crash else earlier
        else:
            opinion = _run(rule, evaluate, context, changed)
            if opinion.health is not earlier.health:
                changed.update((Input.HEALTH, Input.UNWELL))
        if opinion is not NO_OPINION:
            opinions[rule] = opinion
            if opinion.health:
                context.health = merge.health(context, opinion)
    return opinions


def _run(
    rule: Rule[Any], evaluate: Callable[[RuleContext[Any]], Opinion], context: RuleContext[Any], changed: set[object]
) -> Opinion:
    context.clock.next_due = None
    try:
        context.state = rule.unpack(context.states.get(rule.name)) if rule.state else None
        opinion = evaluate(context)
    except Exception as error:
        context.state, opinion = rule.unpack(None), Opinion(past=[errors_in_rules.as_finding(rule.name, error)])
    if rule.state and (states := with_state(context.states, rule.name, context.state)) is not context.states:
        context.states = states
        changed.add(rule)
    due = context.clock.next_due
    return opinion if due is None else msgspec.structs.replace(opinion, wake_at=due)
