"""Gives every unhealthy root a cause. If no child explains it, its own status or its latest Warning Event does."""

from typing import Any

from statusflow.diagnosis.merge import Assessment
from statusflow.diagnosis.rule import MAX_CAUSES, RuleContext
from statusflow.kinds.children.findings import Finding, Origin
from statusflow.kinds.resolver import Context
from statusflow.model.health import UNWELL
from statusflow.model.reasons import Fault, Rank, Reason

OWN_STATUS = Reason(
    "OwnStatus",
    Rank.OWN_WORDS,
    Fault.WORKLOAD,
    "No Pod or other child explains the problem, so the cause repeats the object's own status.",
    advice="Read the object's conditions and Events, and then the log of its controller.",
)


def explain(
    context: RuleContext[Any], found: Assessment, root: Origin, resolving: Context[Any], *, is_stuck: bool
) -> None:
    """Adds a cause if there is none.

    The first choice is the failure in the root's status, the second is its latest Warning Event, and the third is the
    reason why it is not ready.
    """
    verdict = context.verdict
    is_explained = verdict.causes or (found.causes and not found.is_all_past)
    if is_explained or not (found.health in UNWELL or is_stuck or found.is_last_resort_due):
        return
    reason, message = resolving.own_words or (verdict.reason, verdict.message)
    own = Finding(OWN_STATUS.code, message, word=reason or verdict.status, origin=root, subject=resolving.own_subject)
    is_a_failure = verdict.health in UNWELL and message
    first = found.last_resort if found.last_resort and not is_a_failure else own
    found.causes, found.causes_total = [first, *found.causes][:MAX_CAUSES], found.causes_total + 1
