"""Lists the causes that a root's children currently show. A Failed root also keeps the causes of its deleted Pods."""

from statusflow.diagnosis.rule import NO_OPINION, Input, Opinion, Rule, RuleContext
from statusflow.diagnosis.rules import old_failures, outages, retries
from statusflow.kinds.children.facts import ChildFacts
from statusflow.kinds.children.findings import Finding, best_code
from statusflow.kinds.children.indexes import Index, Position, Span, Sum
from statusflow.kinds.children.pod_facts import PodFacts
from statusflow.model.health import Health


def _shown(facts: ChildFacts) -> tuple[Finding, ...]:
    """Returns the child's causes, except for a Pod that went down with its Node, which `lost_nodes` reports."""
    return facts.causes if facts.causes and getattr(facts, "lost_at", None) is None else ()


def _kept(pod: PodFacts) -> tuple[Finding, ...]:
    return () if pod.causes else pod.kept


def _best_rank(findings: tuple[Finding, ...]) -> Position | None:
    return min(finding.rank for finding in findings) if findings else None


def _first_ending(findings: tuple[Finding, ...]) -> Position | None:
    if not findings:
        return None
    return min(((time, finding.rank) for finding in findings if (time := finding.ended_at)), default=None)


def _code(facts: ChildFacts) -> str:
    return best_code(facts.last_causes)


SHOWN = Index(ChildFacts, lambda facts: _best_rank(_shown(facts)))
SHOWN_BY_TIME = Index(PodFacts, lambda pod: _first_ending(_shown(pod)), code=_code)
ONGOING = Index(
    ChildFacts, lambda facts: None if _first_ending(_shown(facts)) else _best_rank(_shown(facts)), code=_code
)
"""The children whose problem is still going on. They must be found however many old failed Pods outrank them."""
SHOWN_COUNT = Sum(ChildFacts, lambda facts: len(_shown(facts)))
KEPT = Index(PodFacts, lambda pod: _best_rank(_kept(pod)), code=_code)
KEPT_BY_TIME = Index(PodFacts, lambda pod: _first_ending(_kept(pod)), code=_code)
KEPT_COUNT = Sum(PodFacts, lambda pod: len(_kept(pod)))


def evaluate(context: RuleContext[None]) -> Opinion:
    children, retried = context.children, context.state_of(retries.RULE)
    old_before, outage = context.state_of(old_failures.RULE).before, context.state_of(outages.RULE)
    over_before = max(old_before, outages.over_before(context, outage), retries.over_before(context, retried))
    earliest = children.firsts(SHOWN_BY_TIME, skip=children.count(SHOWN_BY_TIME, up_to=(over_before, -1)))
    best = {child.uid: child for child in (*children.firsts(SHOWN), *children.firsts(ONGOING), *earliest)}
    causes = [finding for child in best.values() for finding in child.with_origin(*child.facts.causes)]
    old = 0

    if old_before and context.health is Health.PROGRESSING:
        causes = [finding for finding in causes if (finding.ended_at or old_before) >= old_before]
        old = children.count(SHOWN_BY_TIME, up_to=(old_before, -1))
    total, blamed = children.total(SHOWN_COUNT) - old, [Span(ONGOING), Span(SHOWN_BY_TIME, old)]
    if context.health is Health.FAILED:
        # If the job was restarted, the Pods of its earlier attempts do not explain this failure.
        began = retried.rounds[-1].time if retried.rounds else 0
        outdated = children.count(KEPT_BY_TIME, up_to=(began, -1))
        gone = children.firsts(KEPT)
        gone += [child for child in children.firsts(KEPT_BY_TIME, skip=outdated) if child not in gone]
        kept = (finding for child in gone for finding in child.with_origin(*child.facts.kept))
        causes += [finding for finding in kept if (finding.ended_at or began) >= began]
        total += children.total(KEPT_COUNT) - outdated
        blamed.append(Span(KEPT_BY_TIME, outdated) if outdated else Span(KEPT))
    if not causes:
        return NO_OPINION
    return Opinion(causes=causes, unlisted=max(total - len(causes), 0), blamed=blamed, over_before=old_before)


RULE = Rule(
    "present causes",
    evaluate,
    watches=[SHOWN, KEPT],
    consults=[Input.HEALTH, SHOWN_BY_TIME, SHOWN_COUNT, ONGOING, KEPT_BY_TIME, KEPT_COUNT],
    after=[old_failures.RULE, outages.RULE, retries.RULE],
)
