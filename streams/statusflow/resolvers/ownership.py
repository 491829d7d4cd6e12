"""Whose root an object is, or whose child, decided from the object alone."""

from collections.abc import Iterator

import msgspec

from statusflow.envelopes.events import GroupKind, OwnerReference, WatchEvent
from statusflow.resolvers import children, kserve, kubeflow, kuscia
from statusflow.resolvers.catalog import DEPLOYMENT, POD, REPLICA_SET, AnyChildFacts, Catalog, is_llm_pod
from statusflow.resolvers.kserve import facts as kserve_facts
from statusflow.resolvers.pods import read_pod

SECRET = ("", "Secret")

_JOB = ("batch", "Job")
_NODE = ("", "Node")
_KSERVE_LABELS = {f"{group}/inferenceservice": (group, "InferenceService") for group in kserve.GROUPS}
_KINDS_WITHOUT_STATUS = {
    SECRET,
    *(("", kind) for kind in ("ConfigMap", "Event", "ServiceAccount", "Endpoints", "LimitRange", "PodTemplate")),
    ("apps", "ControllerRevision"),
    ("networking.k8s.io", "NetworkPolicy"),
    ("networking.k8s.io", "IngressClass"),
    ("storage.k8s.io", "StorageClass"),
}
_GROUPS_WITHOUT_STATUS = {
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


class Parent(msgspec.Struct, frozen=True, gc=False):
    group_kind: GroupKind
    namespace: str
    name: str
    uid: str = ""
    """Set when the child names its root by uid; it then counts for no namesake."""


def has_no_status(group_kind: GroupKind) -> bool:
    return group_kind in _KINDS_WITHOUT_STATUS or group_kind[0] in _GROUPS_WITHOUT_STATUS


def is_root(event: WatchEvent) -> bool:
    """One record per thing that people run: what a platform makes for that thing is no root."""
    kind, labels, controller = event.group_kind, event.metadata.labels, event.metadata.controller

    if kind in kserve.KINDS:
        return True
    if _by_kserve_label(event) or _knative_parent(event):
        return False
    if kind == kuscia.TASK_RESOURCE and labels.get(kuscia.GROUP_LABEL):
        return False
    if kind == POD:
        return not controller or controller.group_kind == _NODE or is_llm_pod(event)
    if controller and (kind == REPLICA_SET or controller.group_kind in kubeflow.KINDS):
        return False
    return not (kind == _JOB and "trainer.kubeflow.org/trainjob-ancestor-step" in labels)


def parents(event: WatchEvent, catalog: Catalog) -> list[tuple[Parent, AnyChildFacts]]:
    """Each root that this object is a child of, with the facts that root needs."""
    kind, metadata = event.group_kind, event.metadata
    if kind == POD:
        return _pod_parents(event, catalog)

    controller = metadata.controller
    if kind == REPLICA_SET and (parent := _by_kserve_label(event) or (controller and _owner(event, controller))):
        return [(parent, children.replica_set_facts(event))]
    if parent := _knative_parent(event):
        return [(parent, kserve_facts.knative_facts(event))]
    if kind == DEPLOYMENT and controller and controller.group_kind in kserve.KINDS and _by_kserve_label(event):
        return [(_owner(event, controller), kserve_facts.deployment_facts(event))]
    if kind == kuscia.TASK_RESOURCE and not _by_kserve_label(event) and (parent := _by_kuscia_label(event)):
        return [(parent, kuscia.task_resource_facts(event))]
    return []


def own_pod_facts(event: WatchEvent) -> children.PodFacts:
    """A Pod that is a root is also its own only child, so the shared rules for causes serve it too."""
    return children.pod_facts(event, read_pod(event))


def _pod_parents(event: WatchEvent, catalog: Catalog) -> list[tuple[Parent, AnyChildFacts]]:
    found: dict[tuple[GroupKind, str], tuple[Parent, AnyChildFacts]] = {}
    pod = None
    for parent in _roots_of_pod(event, catalog):
        pod = pod or read_pod(event)
        facts = children.pod_facts(event, pod)
        if parent.group_kind in kubeflow.KINDS:
            facts.training = kubeflow.training_pod(pod, of_train_job=parent.group_kind == kubeflow.TRAIN_JOB)
        found.setdefault((parent.group_kind, parent.name), (parent, facts))
    return list(found.values())


def _roots_of_pod(event: WatchEvent, catalog: Catalog) -> Iterator[Parent]:
    labels, namespace, controller = event.metadata.labels, event.metadata.namespace, event.metadata.controller
    owner_kind = controller.group_kind if controller else None

    if service := _by_kserve_label(event):
        yield service
    elif controller and owner_kind == REPLICA_SET and (deployment := _deployment_name(controller.name, labels)):
        yield Parent(DEPLOYMENT, namespace, deployment)
    elif controller and owner_kind != _NODE:
        yield _owner(event, controller)

    if owner_kind == _JOB:
        launcher = labels.get("training.kubeflow.org/operator-name") == "mpi-operator"
        if launcher and (name := labels.get("training.kubeflow.org/job-name")):
            yield Parent(kubeflow.MPI_JOB, namespace, name)
        elif name := labels.get("jobset.sigs.k8s.io/jobset-name"):
            yield Parent(kubeflow.TRAIN_JOB, namespace, name)
    if group := _by_kuscia_label(event):
        yield group
    for label, kinds in catalog.pod_labels.items():
        if name := labels.get(label):
            yield from (Parent(kind, namespace, name) for kind in kinds)


def _owner(event: WatchEvent, controller: OwnerReference) -> Parent:
    return Parent(controller.group_kind, event.metadata.namespace, controller.name, controller.uid)


def _deployment_name(replica_set: str, labels: dict[str, str]) -> str | None:
    """A Deployment names its ReplicaSets `{name}-{hash}`, which saves a lookup."""
    name, _, hash = replica_set.rpartition("-")
    return name if hash == labels.get("pod-template-hash") else None


def _by_kserve_label(event: WatchEvent) -> Parent | None:
    for label, kind in _KSERVE_LABELS.items():
        if name := event.metadata.labels.get(label):
            return Parent(kind, event.metadata.namespace, name)
    return None


def _by_kuscia_label(event: WatchEvent) -> Parent | None:
    uid = event.metadata.labels.get(kuscia.GROUP_LABEL)
    return Parent(kuscia.GROUP, "", "", uid) if uid else None


def _knative_parent(event: WatchEvent) -> Parent | None:
    metadata = event.metadata
    if event.group_kind != kserve.KNATIVE_SERVICE or metadata.labels.get("component") not in kserve_facts.COMPONENTS:
        return None
    if controller := metadata.controller:
        return _owner(event, controller) if controller.group_kind in kserve.KINDS else None
    return _by_kserve_label(event)
