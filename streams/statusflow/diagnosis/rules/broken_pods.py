"""Makes a root Degraded while one of its Pods cannot run, whatever the root's own status says."""

from statusflow.diagnosis.rule import NO_OPINION, Opinion, Rule, RuleContext
from statusflow.kinds.children.indexes import index_where
from statusflow.kinds.children.pod_facts import PodFacts
from statusflow.model.health import Health

BROKEN = index_where(PodFacts, lambda pod: pod.broken)


def evaluate(context: RuleContext[None]) -> Opinion:
    if not (broken := context.children.first(BROKEN)):
        return NO_OPINION
    # The problem began when the Pod became unready, and not at the latest crash of its loop.
    return Opinion(health=Health.DEGRADED, since=broken.facts.unready and broken.facts.unready.since)


RULE = Rule("broken pods", evaluate, watches=[BROKEN])
