"""Sums over a root's Pods that several rules need."""

from statusflow.kinds.children.indexes import Sum
from statusflow.kinds.children.pod_facts import PodFacts

_PENDING = ("Pending", "")

PENDING_PODS = Sum(PodFacts, lambda pod: pod.phase in _PENDING and pod.is_live, is_routine=True)
STARTED_PODS = Sum(PodFacts, lambda pod: pod.phase not in _PENDING and pod.is_live, is_routine=True)
SUCCEEDED_PODS = Sum(PodFacts, lambda pod: pod.phase == "Succeeded", is_routine=True)
