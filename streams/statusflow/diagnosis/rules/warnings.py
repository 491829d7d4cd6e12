"""Lists the Events that explain a child's state, once that state has lasted or if the root is unhealthy anyway.

Most states that an Event warns about are normal for a while, such as a volume that is still being attached.
"""

from statusflow.diagnosis.rule import MAX_CAUSES, NO_OPINION, Input, Opinion, Rule, RuleContext
from statusflow.diagnosis.rules import outages
from statusflow.kinds.children.facts import ChildFacts
from statusflow.kinds.children.findings import best_code
from statusflow.kinds.children.indexes import Index, Span
from statusflow.model.health import UNWELL

WARNED = Index(
    ChildFacts,
    lambda facts: min(one.time or 0 for one in facts.warnings) if facts.warnings else None,
    code=lambda facts: best_code(facts.warnings),
)


def evaluate(context: RuleContext[None]) -> Opinion:
    children = context.children
    count = (
        children.count(WARNED) if context.health in UNWELL else context.lasted(WARNED, context.durations.warning_after)
    )
    warned = children.firsts(WARNED, min(count, MAX_CAUSES))
    causes = [finding for child in warned for finding in child.with_origin(*child.facts.warnings)]
    return (
        Opinion(causes=causes, unlisted=count - len(warned), blamed=[Span(WARNED, stop=count)])
        if causes
        else NO_OPINION
    )


RULE = Rule(
    "warnings",
    evaluate,
    watches=[WARNED],
    consults=[Input.HEALTH],
    after=[outages.RULE],
)
