"""Adds to a job that waits for Kueue's quota what the collector looked up: its place, and what is using the quota."""

from msgspec import structs

from statusflow.diagnosis.inputs import Join, Related
from statusflow.diagnosis.rule import Rule
from statusflow.kinds.children.controllers import QUEUED
from statusflow.kinds.children.evidence import Topic
from statusflow.kinds.children.findings import Finding
from statusflow.kinds.scheduling.kueue import INADMISSIBLE, WorkloadFacts
from statusflow.model.wire import CauseSubject


def _join(workload: WorkloadFacts, related: Related) -> None:
    if not workload.queue:
        return
    found = related.evidence_of(Topic.QUEUE)
    hint = f"It waits in the LocalQueue {workload.queue}. {found.message if found else ''}".strip()
    subject = CauseSubject("LocalQueue", workload.queue)
    causes = workload.causes
    if found and not causes:
        # Kueue writes no condition on a Workload that is behind the head of a StrictFIFO queue.
        causes = (Finding(QUEUED.code, "Kueue has yet to try the Workload", word="Pending"),)
    workload.causes = tuple(
        structs.replace(one, hint=one.hint if one.code == INADMISSIBLE.code else hint, subject=subject)
        for one in causes
    )


RULE: Rule[None] = Rule("queue places", joins=[Join(WorkloadFacts, _join)])
