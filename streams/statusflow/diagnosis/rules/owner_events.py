"""Uses the Warning Events of a root, and of the objects between the root and its Pods.

If a controller lacks Pods and reports that it cannot create them, that is an ordinary cause. Every other Event is weak
evidence, because controllers also warn about errors from which they recover at once. The latest such Event is a cause
if the root is waiting and has no Pod that could say more. Otherwise it is kept as a last resort.
"""

from statusflow.diagnosis.inputs import Join, Related
from statusflow.diagnosis.pod_sums import PENDING_PODS, STARTED_PODS
from statusflow.diagnosis.rule import NO_OPINION, Opinion, Rule, RuleContext
from statusflow.kinds.children.controllers import ControllerFacts
from statusflow.kinds.children.event_facts import THROTTLED_SECONDS, EventFacts
from statusflow.kinds.children.facts import ChildFacts
from statusflow.kinds.children.findings import Finding
from statusflow.kinds.children.indexes import Index
from statusflow.kinds.children.pod_facts import PodFacts
from statusflow.kinds.children.refusals import answer_in, is_refusal, refusal
from statusflow.model.health import Health
from statusflow.model.reasons import Fault, Rank, Reason

WARNED = Reason(
    "WarningEvent",
    Rank.NOT_READY,
    Fault.WORKLOAD,
    "The only evidence is the latest Warning Event of the workload or of an object that it owns.",
    advice="Read the Event in the message, and then the log of the controller that wrote it.",
)

# An autoscaler warns about missing metrics throughout a normal start, and never keeps its owner from being ready.
_AUTOSCALER = "HorizontalPodAutoscaler"


def _join_controller(controller: ControllerFacts, related: Related) -> None:
    if controller.lacks_pods and not controller.causes:
        refused = (
            one for one in related.events if is_refusal(one.reason, one.message) and _still_applies(one, controller)
        )
        controller.warnings = tuple(refusal(one.reason, one.message, controller.since or one.first) for one in refused)


def _still_applies(refused: EventFacts, controller: ControllerFacts) -> bool:
    """Returns whether the refusal still applies, which it does not once the controller has created another Pod.

    Lacking Pods is not enough to tell, because an ordered StatefulSet lacks them for as long as its first Pod starts.
    """
    return refused.is_about(controller.since) and (refused.last is None or refused.last >= int(controller.grew_at or 0))


def _join(facts: ChildFacts, related: Related) -> None:
    if not isinstance(facts, PodFacts):
        facts.latest_event = next((event for event in reversed(related.events) if not event.is_normal), None)


LATEST = Index(ChildFacts, lambda facts: -(facts.latest_event.last or 0) if facts.latest_event else None)


def evaluate(context: RuleContext[None]) -> Opinion:
    began = context.root.settled_at or context.root_time
    owners = (child for child in context.children.firsts(LATEST) if child.kind != _AUTOSCALER)
    child = next(owners, None)
    if not child or (child.facts.latest_event.last or began) < began - THROTTLED_SECONDS:
        return NO_OPINION
    event = child.facts.latest_event
    (finding,) = child.with_origin(_finding(event))

    since = max(event.first or 0, context.root.settled_at or 0)
    if not (_waits_without_pods(context) and context.clock.has_lasted(since, context.durations.warning_after)):
        return Opinion(last_resort=finding)
    if not finding.reason.waiting_helps and event.has_recurred:
        return Opinion(health=Health.DEGRADED, since=since, last_resort=finding)
    return Opinion(last_resort=finding, is_last_resort_due=True)


def _finding(event: EventFacts) -> Finding:
    reason, subject = answer_in(event.message) or (WARNED, None)
    return Finding(reason.code, event.message, time=event.first, word=event.reason, subject=subject)


def _waits_without_pods(context: RuleContext[None]) -> bool:
    verdict, activity, children = context.verdict, context.root.activity, context.children
    is_at_work = verdict.is_at_work and not activity.idle
    if verdict.health is not Health.PROGRESSING or is_at_work or activity.paused or activity.lacks_pods is False:
        return False
    return not (children.has(PENDING_PODS) or children.has(STARTED_PODS))


RULE = Rule(
    "owner events",
    evaluate,
    joins=[Join(ControllerFacts, _join_controller), Join(ChildFacts, _join)],
    watches=[LATEST],
    consults=[PENDING_PODS.is_zero, STARTED_PODS.is_zero],
)
