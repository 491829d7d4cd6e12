"""Reports a new Pod that no scheduler has responded to.

A working scheduler places a Pod, or says why it cannot, within seconds. Only the default scheduler's silence makes the
root Degraded. Other schedulers may queue a Pod without a response, so their Pods only get a cause, and the root becomes
stuck later. The rule ignores a Pod with a scheduling gate, and a job that a queue holds.
"""

from statusflow.diagnosis.rule import MAX_CAUSES, NO_OPINION, Opinion, Rule, RuleContext
from statusflow.diagnosis.rules.queues import HELD
from statusflow.kinds.children.findings import Finding
from statusflow.kinds.children.indexes import Index, Span
from statusflow.kinds.children.pod_facts import PodFacts
from statusflow.kinds.children.pod_fields import DEFAULT_SCHEDULER
from statusflow.model.health import Health
from statusflow.model.reasons import Fault, Rank, Reason
from statusflow.model.wire import CauseSubject

SCHEDULER_SILENT = Reason(
    "SchedulerSilent",
    Rank.NOT_STARTED,
    Fault.INFRASTRUCTURE,
    "No scheduler has placed the Pod, or said why it cannot.",
    advice="Check the Pod's `schedulerName`, and that this scheduler is running.",
)


def _ignored_since(pod: PodFacts) -> float | None:
    is_explained = pod.causes or pod.warnings or pod.leaving
    return pod.unready.since if pod.unready and pod.unready.awaited_scheduler and not is_explained else None


IGNORED = Index(PodFacts, _ignored_since, is_routine=True, code=lambda _: SCHEDULER_SILENT.code)


def evaluate(context: RuleContext[None]) -> Opinion:
    count = context.lasted(IGNORED, context.durations.mismatch_after)
    if not count or context.children.has(HELD):
        return NO_OPINION
    causes, health = [], None
    for pod in context.children.firsts(IGNORED, min(count, MAX_CAUSES)):
        name, since = pod.facts.unready.awaited_scheduler, pod.facts.unready.since
        message = f"The scheduler {name} has neither placed the Pod nor said why it cannot"
        if name == DEFAULT_SCHEDULER:
            health, hint = Health.DEGRADED, "Check that kube-scheduler is running and holds its Lease."
        else:
            hint = "Check that a scheduler of this name is running, and look at its queue."
        subject = CauseSubject("Scheduler", name)
        causes += pod.with_origin(Finding(SCHEDULER_SILENT.code, message, time=since, subject=subject, hint=hint))
    began, blamed = causes[0].time if health else None, [Span(IGNORED, stop=count)]
    return Opinion(health=health, since=began, causes=causes, unlisted=count - len(causes), blamed=blamed)


RULE = Rule("absent schedulers", evaluate, watches=[IGNORED], consults=[HELD])
