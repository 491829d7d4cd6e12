"""Why the API server would not create an object for a controller. Only the text of its answer tells."""

import re

from statusflow.kinds.children.findings import Finding
from statusflow.model.reasons import Fault, NextStep, Rank, Reason
from statusflow.model.wire import CauseSubject

OVER_QUOTA = Reason(
    "QuotaExceeded",
    Rank.CULPRIT,
    Fault.WORKLOAD,
    "A ResourceQuota has no room for a Pod that a controller wants to create.",
    next_step=NextStep.SUBJECT,
)
WEBHOOK_DOWN = Reason(
    "WebhookUnavailable",
    Rank.CULPRIT,
    Fault.INFRASTRUCTURE,
    "The API server cannot reach an admission webhook, and so creates nothing.",
    waiting_helps=False,
)
WEBHOOK_DENIED = Reason(
    "WebhookDenied",
    Rank.CULPRIT,
    Fault.WORKLOAD,
    "An admission webhook refuses an object that a controller wants to create.",
    waiting_helps=False,
)
INVALID = Reason(
    "Invalid",
    Rank.CULPRIT,
    Fault.WORKLOAD,
    "The API server refuses an object as invalid, or a policy forbids it.",
    waiting_helps=False,
)
NOT_CREATED = Reason(
    "FailedCreate", Rank.CULPRIT, Fault.WORKLOAD, "A controller cannot create a Pod for another reason."
)

# Kubernetes' controllers say FailedCreate; Kubeflow's FailedCreatePod; KubeRay's FailedToCreateWorkerPod.
_is_failed_create = re.compile(r"Failed(?:To)?Create(?:\w*Pod)?").fullmatch
# The words are those of k8s.io/apiserver's admission plugins, and of apimachinery's errors.
_ANSWERS = (
    (re.compile(r"exceeded quota(?:: ([a-z0-9][a-z0-9.-]*))?"), OVER_QUOTA, "ResourceQuota"),
    (re.compile(r'failed calling webhook "([^"\s]+)"'), WEBHOOK_DOWN, "Webhook"),
    (re.compile(r'admission webhook "([^"\s]+)" denied'), WEBHOOK_DENIED, "Webhook"),
    (re.compile(r"(?:is invalid|is forbidden): "), INVALID, None),
)


def answer_in(message: str) -> tuple[Reason, CauseSubject | None] | None:
    """None unless the message quotes a refusal by the API server."""
    for pattern, reason, kind in _ANSWERS:
        if found := pattern.search(message):
            return reason, CauseSubject(kind, found[1]) if kind and found[1] else None
    return None


def is_refusal(word: str, message: str) -> bool:
    return bool(_is_failed_create(word) or answer_in(message))


def refusal(word: str, message: str, time: float | None) -> Finding:
    reason, subject = answer_in(message) or (NOT_CREATED, None)
    return Finding(reason.code, message, time=time, word=word, subject=subject)
