"""A job that Kueue can never admit is not waiting its turn: its queue does not exist, or is too small for it.

The rule is quiet for the first minutes, and about a queue that is full or inactive. A ClusterQueue that is inactive by
mistake is told of by its own record.
"""

from statusflow.diagnosis.rule import NO_OPINION, Opinion, Rule, RuleContext
from statusflow.kinds.children.indexes import Index
from statusflow.kinds.scheduling.kueue import INADMISSIBLE, WorkloadFacts
from statusflow.model.health import Health

REFUSED = Index(
    WorkloadFacts, lambda facts: next((one.time for one in facts.causes if one.code == INADMISSIBLE.code), None)
)


def evaluate(context: RuleContext[None]) -> Opinion:
    if not context.lasted(REFUSED, context.durations.mismatch_after):
        return NO_OPINION
    return Opinion(health=Health.DEGRADED, despite_suspension=True, since=context.children.position_at(REFUSED, 0))


RULE = Rule("inadmissible", evaluate, watches=[REFUSED])
