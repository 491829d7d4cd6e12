"""Makes a job Suspended while a queue holds it. That wait is intended, so the job never becomes stuck.

The rule does not excuse a service, which lacks its replicas whatever the reason.
"""

from statusflow.diagnosis.pod_sums import STARTED_PODS
from statusflow.diagnosis.rule import NO_OPINION, Opinion, Rule, RuleContext
from statusflow.kinds.children.facts import ChildFacts
from statusflow.kinds.children.indexes import index_where
from statusflow.model.health import Health

HELD = index_where(ChildFacts, lambda facts: facts.holds)


def evaluate(context: RuleContext[None]) -> Opinion:
    children = context.children
    if not children.has(HELD) or context.root.activity.wants_to_serve or children.has(STARTED_PODS):
        return NO_OPINION
    return Opinion(health=Health.SUSPENDED if context.kind.is_job else None, is_excused=True)


RULE = Rule("queues", evaluate, watches=[HELD], consults=[STARTED_PODS.is_zero])
