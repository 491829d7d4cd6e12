"""Treats a job as waiting until one of its Pods has started. Many jobs report Running as soon as they are created."""

from statusflow.diagnosis.pod_sums import PENDING_PODS, STARTED_PODS
from statusflow.diagnosis.rule import NO_OPINION, Input, Opinion, Rule, RuleContext
from statusflow.model.health import Health

_WAITS = Opinion(health=Health.PROGRESSING, is_waiting=True)


def evaluate(context: RuleContext[None]) -> Opinion:
    activity, children = context.root.activity, context.children
    if not context.kind.is_job or activity.paused or children.has(STARTED_PODS):
        return NO_OPINION
    return _WAITS if activity.idle or children.has(PENDING_PODS) else NO_OPINION


RULE = Rule("job starts", evaluate, watches=[Input.JOB], consults=[PENDING_PODS.is_zero, STARTED_PODS.is_zero])
