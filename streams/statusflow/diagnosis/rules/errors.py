"""Makes a root Degraded after `warning_after` if waiting cannot fix its cause, instead of leaving it to become stuck.

Each reason declares whether waiting helps. It does for a quota, a queue, a Node that is being added and a slow pull, so
the rule ignores those. It also ignores an Event that has not been repeated, because that error may be over.

A Node that cannot mount a Pod's volume or set up its network may recover. That counts only after `node_join_time`.
"""

from collections.abc import Iterable

from statusflow.diagnosis.rule import NO_OPINION, Input, Opinion, Rule, RuleContext
from statusflow.diagnosis.rules.pod_events import NO_SANDBOX, VOLUME_FAILED
from statusflow.kinds.children.controllers import ControllerFacts
from statusflow.kinds.children.facts import ChildFacts
from statusflow.kinds.children.findings import Finding
from statusflow.kinds.children.indexes import Index, index_where
from statusflow.kinds.children.pod_facts import PodFacts
from statusflow.model.health import Health
from statusflow.model.reasons import reason_for
from statusflow.model.times import parse_time

_SET_UP = (VOLUME_FAILED.code, NO_SANDBOX.code)


def _first_error(findings: Iterable[Finding]) -> float | None:
    return min((one.time for one in findings if one.time and _is_error(one)), default=None)


def _is_error(finding: Finding) -> bool:
    return not (finding.reason.waiting_helps or finding.may_be_over)


WARNED_OF_ERROR = Index(ChildFacts, lambda facts: _first_error(facts.warnings) if facts.warnings else None)
REFUSED_FOR_GOOD = Index(ControllerFacts, lambda facts: _first_error(facts.causes) if facts.causes else None)
REFUSED = index_where(ControllerFacts, lambda facts: facts.causes or facts.warnings)
"""The controllers that cannot create their Pods, for whatever reason."""


def _held_up_since(pod: PodFacts) -> float | None:
    holding = (one for one in pod.warnings if one.code in _SET_UP and not one.may_be_over)
    return min((one.time for one in holding if one.time), default=None)


HELD_UP_ON_NODE = Index(PodFacts, _held_up_since)


def evaluate(context: RuleContext[None]) -> Opinion:
    grace, began = context.durations.warning_after, []
    patience = context.durations.node_join_time
    for index, seconds in ((WARNED_OF_ERROR, grace), (REFUSED_FOR_GOOD, grace), (HELD_UP_ON_NODE, patience)):
        if context.lasted(index, seconds):
            began.append(context.children.position_at(index, 0))
    # A Deployment repeats its ReplicaSet's refusal, which matters where ReplicaSets are not in the input.
    for cause in context.verdict.causes:
        since = parse_time(cause.time or "")
        if since and not reason_for(cause.code or "").waiting_helps and context.clock.has_lasted(since, grace):
            began.append(since)
    return Opinion(health=Health.DEGRADED, since=min(began)) if began else NO_OPINION


RULE = Rule("errors", evaluate, watches=[Input.OWN_CAUSES, WARNED_OF_ERROR, REFUSED_FOR_GOOD, HELD_UP_ON_NODE])
