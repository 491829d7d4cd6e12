"""Reads from a Pod's Events that it was evicted, by whom and why. The Pod's status often does not show that.

An evicted Pod whose containers exit with 0 ends as Succeeded, without a reason. A Pod that was evicted through the API
does not say who asked for the eviction.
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
            # The containers' exits are only a consequence of the eviction.
            evicted = (eviction(event.message, event.last, pod.node),)
            pod.causes, pod.kept = ((), evicted) if pod.ready is None else (evicted, ())


def _is_of_the_pod(finding: Finding) -> bool:
    return finding.rank is EVICTED.rank or finding.code == DISRUPTED.code


def _with_why(findings: tuple[Finding, ...], why: str) -> tuple[Finding, ...]:
    return tuple(
        structs.replace(one, message=f"{one.message}. {why}") if one.code == DISRUPTED.code else one for one in findings
    )


RULE: Rule[None] = Rule("evictions", joins=[Join(PodFacts, _join)])
