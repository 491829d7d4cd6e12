"""Runs the rules for one root. A rule whose inputs have not changed is not run, and keeps its last opinion."""

from collections.abc import Collection
from typing import Any, NamedTuple

import msgspec

from statusflow.diagnosis import merge
from statusflow.diagnosis.registry import RULES
from statusflow.diagnosis.rule import NO_OPINION, Input, Opinion, Rule, RuleContext, with_state
from statusflow.kinds.children.indexes import Counter, Index, Lookup
from statusflow.model.health import QUIET


class _Planned(NamedTuple):
    rule: Rule[Any]
    evaluate: Any
    lookups: frozenset[Lookup]
    inputs: frozenset[object]
    watches_root: bool
    explains: bool


def _planned(rule: Rule[Any]) -> _Planned:
    lookups = frozenset(one for one in rule.watches if isinstance(one, Index | Counter))
    inputs = frozenset((*rule.watches, *rule.after))
    return _Planned(
        rule, rule.evaluate, lookups, inputs, Input.ROOT in inputs, Input.HEALTH in inputs and Input.ROOT not in inputs
    )


_PLAN = [_planned(rule) for rule in RULES if rule.evaluate]
LOOKUPS = list(dict.fromkeys(one for rule in RULES for one in rule.watches if isinstance(one, Index | Counter)))


Run = tuple[Opinion, ...]
"""The opinions of one run. They are kept in memory only, so the first run after a recovery calls every rule."""


def run_rules(
    context: RuleContext[Any], touched: Collection[Lookup], occupied: Collection[Lookup], last: Run | None
) -> Run:
    """Leaves the new states in `context.states`.

    `touched` are the indexes and counters that have changed since the `last` run, and `occupied` are those that hold
    anything. There must be no `last` if the root, its verdict or the time has changed since.
    """
    changed: set[object] = set(touched)
    opinions = []
    for number, (rule, evaluate, lookups, inputs, watches_root, explains) in enumerate(_PLAN):
        if last and inputs.isdisjoint(changed):
            opinion = last[number]
            if opinion.crash:
                opinion = msgspec.structs.replace(opinion, crash=None)
        elif explains and context.health in QUIET:
            opinion = NO_OPINION
        elif watches_root or rule.name in context.states or _has_any(lookups, touched, occupied):
            opinion = _run(rule, evaluate, context, changed)
        else:
            opinion = NO_OPINION  # it has nothing to look at
        if last and opinion.health is not last[number].health:
            changed.add(Input.HEALTH)
        if opinion.health:
            context.health = merge.health(context, opinion)
        opinions.append(opinion)
    return tuple(opinions)


def _has_any(lookups: frozenset[Lookup], touched: Collection[Lookup], occupied: Collection[Lookup]) -> bool:
    return not (lookups.isdisjoint(occupied) and lookups.isdisjoint(touched))


def _run(rule: Rule[Any], evaluate: Any, context: RuleContext[Any], changed: set[object]) -> Opinion:
    context.state, context.clock.next_due = rule.unpack(context.states.get(rule.name)), None
    opinion: Opinion = evaluate(context)

    if rule.state and (states := with_state(context.states, rule.name, context.state)) is not context.states:
        context.states = states
        changed.add(rule)
    due = context.clock.next_due
    return opinion if due is None else msgspec.structs.replace(opinion, wake_at=due)
