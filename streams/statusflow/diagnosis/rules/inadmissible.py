"""Makes a job Degraded if Kueue can never admit it.

That is the case if its queue does not exist or is too small for it, or if Kueue has given up on it, as after an
admission check rejected it. The rule waits for `mismatch_after`, and ignores a queue that is only full or inactive. An
inactive ClusterQueue is reported in its own record.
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
    """Adds why an admission check rejected the Workload. Kueue resets the check, so only an Event keeps the reason."""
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
