"""Kinds that have no status to judge."""

from statusflow.ingest.events import GroupKind
from statusflow.kinds.children.evidence import EVIDENCE

SECRET = ("", "Secret")
NEVER_JUDGED = (SECRET, EVIDENCE)
"""A user's rule never judges these kinds, even if it applies to every kind."""

_KINDS = {
    SECRET,
    *(("", kind) for kind in ("ConfigMap", "Event", "ServiceAccount", "Endpoints", "LimitRange", "PodTemplate")),
    EVIDENCE,
    ("apps", "ControllerRevision"),
    ("networking.k8s.io", "NetworkPolicy"),
    ("networking.k8s.io", "IngressClass"),
    ("storage.k8s.io", "StorageClass"),
}
_GROUPS = {
    f"{name}.k8s.io"
    for name in (
        "rbac.authorization",
        "admissionregistration",
        "coordination",
        "discovery",
        "events",
        "node",
        "scheduling",
    )
}


def has_no_status(group_kind: GroupKind) -> bool:
    return group_kind in _KINDS or group_kind[0] in _GROUPS
