"""Troubles that began with the same subject are one incident: a registry, an image, a webhook, a quota and so on."""

from statusflow.diagnosis.rules.claims import STORAGE_CLASS
from statusflow.diagnosis.rules.pod_events import MISSING_OBJECT
from statusflow.incidents.groups import SharedCause, Span, usual_joinable_until
from statusflow.incidents.policy import IncidentPolicy
from statusflow.incidents.troubles import Trouble
from statusflow.kinds.children.pod_reasons import CANNOT_START
from statusflow.kinds.children.refusals import WEBHOOK_DENIED
from statusflow.kinds.declaration import CLAIM
from statusflow.model.reasons import Fault, reason_for

_OF_THE_CLUSTER = {
    "Registry": "is unavailable",
    "Image": "cannot be pulled",
    "Webhook": "is unavailable",
    "Scheduler": "places no Pods",
    STORAGE_CLASS: "provides no volumes",
}
_OF_A_NAMESPACE = {
    "ResourceQuota": "is used up",
    "LocalQueue": "holds jobs back",
    "ConfigMap": "was changed",
    "Secret": "was changed",
}
_LACKING = "is missing or lacks a key"
_BY_CODE = {WEBHOOK_DENIED.code: "refuses requests", MISSING_OBJECT.code: _LACKING, CANNOT_START.code: _LACKING}


def span_of(trouble: Trouble, policy: IncidentPolicy) -> Span | None:
    if not (origin := trouble.origin):
        return None
    subject, resource = origin.subject, trouble.resource
    kind, name = (STORAGE_CLASS, subject.storage_class) if subject.storage_class else (subject.kind, subject.name)
    what = _BY_CODE.get(origin.code) or _OF_THE_CLUSTER.get(kind) or _OF_A_NAMESPACE.get(kind, "is at fault")
    cause = SharedCause(resource.cluster, kind, "" if kind in _OF_THE_CLUSTER else resource.namespace, name, what)
    is_subject = (resource.group, resource.kind) == CLAIM
    return Span(cause, trouble.began, usual_joinable_until(trouble, policy), cause, is_subject=is_subject)


def span_of_outage(trouble: Trouble, policy: IncidentPolicy) -> Span | None:
    """Works like `span_of`, but only for a cause that is the infrastructure's fault."""
    is_outage = trouble.origin and reason_for(trouble.origin.code).fault is Fault.INFRASTRUCTURE
    return span_of(trouble, policy) if is_outage else None
