"""A job that Kueue can never admit is not waiting its turn: its queue does not exist, or is too small for it.

The same holds once Kueue has given the job up, as after an admission check has rejected it.
The rule is quiet for the first minutes, and about a queue that is full or inactive. A ClusterQueue that is inactive by
mistake is told of by its own record.
"""

from msgspec import structs

from statusflow.diagnosis.inputs import Join, Related
from statusflow.diagnosis.rule import Opinion, Rule, RuleContext
from statusflow.kinds.children.indexes import Index
from statusflow.kinds.scheduling.kueue import INADMISSIBLE, WorkloadFacts

REFUSED = Index(
    WorkloadFacts, lambda facts: next((one.time for one in facts.causes if one.code == INADMISSIBLE.code), None)
)


def _join(workload: WorkloadFacts, related: Related) -> None:
    """Kueue resets a check that has rejected the Workload, so only an Event still says why it did."""
    for event in related.events:
        if event.reason == "AdmissionCheckRejected":
            workload.causes = tuple(
                structs.replace(one, message=f"{one.message}. {event.message}")
                if one.code == INADMISSIBLE.code
                else one
                for one in workload.causes
            )


def evaluate(context: RuleContext[None]) -> Opinion:
    return context.degraded_after(REFUSED, context.durations.mismatch_after, despite_suspension=True)


RULE = Rule("inadmissible", evaluate, joins=[Join(WorkloadFacts, _join)], watches=[REFUSED])
