"""An error that waiting cannot mend makes its root Degraded after a minute, and not only stuck after fifteen.

The catalogue says of each reason whether waiting helps. So the rule is quiet about a quota, a queue, a Node that is on
its way and a slow pull. It is also quiet about an Event that has not been repeated, because that error may be over.
"""

from collections.abc import Iterable

from statusflow.diagnosis.rule import NO_OPINION, Input, Opinion, Rule, RuleContext
from statusflow.kinds.children.controllers import ControllerFacts
from statusflow.kinds.children.facts import ChildFacts
from statusflow.kinds.children.findings import Finding
from statusflow.kinds.children.indexes import Index, index_where
from statusflow.model.health import Health
from statusflow.model.reasons import reason_for
from statusflow.model.times import parse_time


def _first_error(findings: Iterable[Finding]) -> float | None:
    return min((one.time for one in findings if one.time and _is_error(one)), default=None)


def _is_error(finding: Finding) -> bool:
    return not (finding.reason.waiting_helps or finding.may_be_over)


WARNED_OF_ERROR = Index(ChildFacts, lambda facts: _first_error(facts.warnings) if facts.warnings else None)
REFUSED_FOR_GOOD = Index(ControllerFacts, lambda facts: _first_error(facts.causes) if facts.causes else None)
REFUSED = index_where(ControllerFacts, lambda facts: facts.causes or facts.warnings)
"""The controllers that cannot create their Pods, for whatever reason."""


def evaluate(context: RuleContext[None]) -> Opinion:
    grace, began = context.durations.warning_after, []
    for index in (WARNED_OF_ERROR, REFUSED_FOR_GOOD):
        if context.lasted(index, grace):
            began.append(context.children.position_at(index, 0))
    # A Deployment repeats its ReplicaSet's refusal, which matters where ReplicaSets are not in the input.
    for cause in context.verdict.causes:
        since = parse_time(cause.time or "")
        if since and not reason_for(cause.code or "").waiting_helps and context.clock.has_lasted(since, grace):
            began.append(since)
    return Opinion(health=Health.DEGRADED, since=min(began)) if began else NO_OPINION


RULE = Rule("errors", evaluate, watches=[Input.OWN_CAUSES, WARNED_OF_ERROR, REFUSED_FOR_GOOD])
