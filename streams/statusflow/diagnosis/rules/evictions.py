"""Only a Pod's Events may tell that it was evicted, or by whom and why.

An evicted Pod that exits with 0 ends Succeeded, with no reason. One that was evicted through the API says only that.
"""

from msgspec import structs

from statusflow.diagnosis.inputs import Join, Related
from statusflow.diagnosis.rule import Rule
from statusflow.kinds.children.findings import Finding
from statusflow.kinds.children.pod_causes import eviction
from statusflow.kinds.children.pod_facts import PodFacts
from statusflow.kinds.children.pod_reasons import DISRUPTED, EVICTED

# Karpenter says Evicted, and the cluster autoscaler says ScaleDown.
_BY_AUTOSCALERS = ("Evicted", "ScaleDown")


def _join(pod: PodFacts, related: Related) -> None:
    for event in related.events:
        if event.is_normal and event.reason in _BY_AUTOSCALERS:
            pod.causes, pod.kept = (_with_why(findings, event.message) for findings in (pod.causes, pod.kept))
        elif event.reason == EVICTED.code and not pod.ready and not any(map(_is_of_the_pod, pod.last_causes)):
            # Whatever its containers exited with follows from this.
            evicted = (eviction(event.message, event.last, pod.node),)
            pod.causes, pod.kept = ((), evicted) if pod.ready is None else (evicted, ())


def _is_of_the_pod(finding: Finding) -> bool:
    return finding.rank is EVICTED.rank or finding.code == DISRUPTED.code


def _with_why(findings: tuple[Finding, ...], why: str) -> tuple[Finding, ...]:
    return tuple(
        structs.replace(one, message=f"{one.message}. {why}") if one.code == DISRUPTED.code else one for one in findings
    )


RULE: Rule[None] = Rule("evictions", joins=[Join(PodFacts, _join)])
