"""Works out why the API server refused to create an object for a controller. Only the error's text shows that."""

import re

from statusflow.kinds.children.findings import Finding
from statusflow.model.reasons import Fault, NextStep, Rank, Reason
from statusflow.model.wire import CauseSubject

OVER_QUOTA = Reason(
    "QuotaExceeded",
    Rank.CULPRIT,
    Fault.WORKLOAD,
    "A ResourceQuota has no room for a Pod that a controller wants to create.",
    advice="Remove other Pods from the namespace, lower the requests, or ask for a larger quota.",
    next_step=NextStep.SUBJECT,
)
WEBHOOK_DOWN = Reason(
    "WebhookUnavailable",
    Rank.CULPRIT,
    Fault.INFRASTRUCTURE,
    "The API server cannot reach an admission webhook, so it rejects the objects that the webhook checks.",
    advice=(
        "Check the webhook's Pods, Service and certificate. If it was uninstalled, delete its webhook configuration."
    ),
    waiting_helps=False,
)
WEBHOOK_DENIED = Reason(
    "WebhookDenied",
    Rank.CULPRIT,
    Fault.WORKLOAD,
    "An admission webhook rejects an object that a controller wants to create.",
    advice="Change the spec as the webhook's message demands, or ask the webhook's owner for an exception.",
    waiting_helps=False,
)
INVALID = Reason(
    "Invalid",
    Rank.CULPRIT,
    Fault.WORKLOAD,
    "The API server rejects an object as invalid, or a policy forbids it.",
    advice="Correct the field that the message names in the Pod template, or ask the policy's owner for an exception.",
    waiting_helps=False,
)
NOT_CREATED = Reason(
    "FailedCreate",
    Rank.CULPRIT,
    Fault.WORKLOAD,
    "A controller cannot create a Pod, and the error names no quota, webhook or policy.",
    advice="Read the API server's error in the message. The controller keeps retrying, so a timeout may pass.",
)

# Kubernetes' controllers say FailedCreate; Kubeflow's FailedCreatePod; KubeRay's FailedToCreateWorkerPod.
_is_failed_create = re.compile(r"Failed(?:To)?Create(?:\w*Pod)?").fullmatch
# These texts come from the admission plugins of k8s.io/apiserver, and from apimachinery's errors.
_ANSWERS = (
    (re.compile(r"exceeded quota(?:: ([a-z0-9][a-z0-9.-]*))?"), OVER_QUOTA, "ResourceQuota"),
    (re.compile(r'failed calling webhook "([^"\s]+)"'), WEBHOOK_DOWN, "Webhook"),
    (re.compile(r'admission webhook "([^"\s]+)" denied'), WEBHOOK_DENIED, "Webhook"),
    (re.compile(r"(?:is invalid|is forbidden): "), INVALID, None),
)


def answer_in(message: str) -> tuple[Reason, CauseSubject | None] | None:
    """Returns the reason and the subject of the refusal, or None if the message does not quote one."""
    for pattern, reason, kind in _ANSWERS:
        if found := pattern.search(message):
            return reason, CauseSubject(kind, found[1]) if kind and found[1] else None
    return None


def is_refusal(word: str, message: str) -> bool:
    return bool(_is_failed_create(word) or answer_in(message))


def refusal(word: str, message: str, time: float | None) -> Finding:
    reason, subject = answer_in(message) or (NOT_CREATED, None)
    return Finding(reason.code, message, time=time, word=word, subject=subject)
