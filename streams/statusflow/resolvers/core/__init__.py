"""Kubernetes' own kinds, and any kind without a resolver of its own.

The status comes from the root's object alone, so `read` already gives the verdict. The words are Argo CD's where it
has a check, else kstatus's.
"""

from collections.abc import Callable

from msgspec import structs

from statusflow.envelopes.events import GroupKind, WatchEvent
from statusflow.model.health import Health
from statusflow.resolvers.base import Context, Resolver, Verdict
from statusflow.resolvers.core import generic, infrastructure, pod, workloads

RULES: dict[GroupKind, Callable[[WatchEvent], Verdict]] = {
    ("", "Pod"): pod.pod,
    ("apps", "Deployment"): workloads.deployment,
    ("apps", "ReplicaSet"): workloads.replica_set,
    ("apps", "StatefulSet"): workloads.stateful_set,
    ("apps", "DaemonSet"): workloads.daemon_set,
    ("batch", "Job"): workloads.job,
    ("batch", "CronJob"): workloads.cron_job,
    ("argoproj.io", "Workflow"): workloads.workflow,
    ("", "PersistentVolumeClaim"): infrastructure.volume_claim,
    ("", "Service"): infrastructure.service,
    ("networking.k8s.io", "Ingress"): infrastructure.ingress,
    ("extensions", "Ingress"): infrastructure.ingress,
    ("", "Node"): infrastructure.node,
    ("autoscaling", "HorizontalPodAutoscaler"): infrastructure.autoscaler,
    ("apiregistration.k8s.io", "APIService"): infrastructure.api_service,
}


def read(event: WatchEvent) -> Verdict:
    verdict = RULES.get(event.group_kind, generic.any_kind)(event)
    if event.metadata.deletion_timestamp:
        return Verdict(
            "Progressing", Health.PROGRESSING, "Terminating", "Pending deletion", verdict.details, verdict.causes
        )
    return verdict


def resolve(verdict: Verdict, context: Context[None]) -> Verdict:
    # A Deployment only repeats its ReplicaSet's failure, so the ReplicaSet's own word wins.
    if verdict.causes and context.children.first(workloads.REPLICA_FAILURE):
        return structs.replace(verdict, causes=())
    return verdict


# Also carries any verdict that was reached before routing: a script's, or that of a resolver that failed.
RESOLVER: Resolver[Verdict, None] = Resolver("core", Verdict, read, resolve)
