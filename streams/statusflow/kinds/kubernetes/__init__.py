"""Kubernetes' own kinds, and any kind without a resolver of its own.

The status depends only on the root's own object, so `read` already returns the verdict. The status names follow Argo CD
where it has a check for the kind, and kstatus otherwise.
"""

from collections.abc import Callable

from msgspec import structs

from statusflow.ingest.events import WatchEvent
from statusflow.kinds.children import controllers, events
from statusflow.kinds.children.controllers import REFUSED_REPLICA_SETS, ReplicaSetFacts
from statusflow.kinds.children.pod_facts import PodFacts
from statusflow.kinds.declaration import (
    CLAIM,
    CONFIG_MAP,
    DAEMON_SET,
    DEPLOYMENT,
    ENDPOINT_SLICE,
    EVENT,
    INGRESS,
    JOB,
    NAMESPACE,
    NODE,
    POD,
    REPLICA_SET,
    RESOURCE_CLAIM,
    SERVICE,
    STATEFUL_SET,
    ChildRule,
    Kind,
    Sharding,
    workloads_of,
)
from statusflow.kinds.kubernetes import activities, autoscaler, generic, infrastructure, node, pod, workloads
from statusflow.kinds.resolver import Context, Resolver, Verdict
from statusflow.kinds.statusless import SECRET
from statusflow.model.health import Health


def resolver_of(rule: Callable[[WatchEvent], Verdict]) -> Resolver[Verdict, None]:
    def read(event: WatchEvent) -> Verdict:
        verdict = rule(event)
        if event.metadata.deletion_timestamp:
            return Verdict(
                "Progressing", Health.PROGRESSING, "Terminating", "Pending deletion", verdict.details, verdict.causes
            )
        return verdict

    return Resolver("core", Verdict, read, _resolve, reads_only_indexes=True)


def _resolve(verdict: Verdict, context: Context[None]) -> Verdict:
    # A Deployment only repeats its ReplicaSet's failure, so the ReplicaSet's own report wins.
    if verdict.causes and context.children.first(REFUSED_REPLICA_SETS):
        return structs.replace(verdict, causes=())
    return verdict


# This resolver also carries verdicts that were reached before routing, by a script or by a resolver that failed.
RESOLVER = resolver_of(generic.any_kind)


def _never(event: WatchEvent) -> bool:
    return False


KINDS = [
    Kind(
        POD,
        resolver_of(pod.pod),
        reads=pod.READS,
        serves=False,
        is_root=pod.stands_alone,
        own_facts=PodFacts,
        tells_controller=PodFacts,
        short_names=["po"],
    ),
    Kind(
        REPLICA_SET,
        resolver_of(workloads.replica_set),
        reads=workloads.READS | controllers.READS,
        is_root=lambda event: not event.metadata.controller,
        children=[ChildRule(POD)],
        tells_controller=ReplicaSetFacts,
        activity=activities.replica_set,
        short_names=["rs"],
    ),
    Kind(
        DEPLOYMENT,
        resolver_of(workloads.deployment),
        reads=workloads.READS,
        children=[ChildRule(POD, parent=workloads.deployment_of_pod, replaces_controller=True)],
        indexes=[REFUSED_REPLICA_SETS],
        activity=activities.deployment,
        short_names=["deploy"],
    ),
    Kind(
        STATEFUL_SET,
        resolver_of(workloads.stateful_set),
        reads=workloads.READS,
        children=[workloads_of(STATEFUL_SET)],
        activity=activities.stateful_set,
        short_names=["sts"],
    ),
    Kind(
        DAEMON_SET,
        resolver_of(workloads.daemon_set),
        reads=workloads.READS,
        activity=activities.daemon_set,
        short_names=["ds"],
    ),
    Kind(
        JOB,
        resolver_of(workloads.job),
        reads=workloads.READS | activities.JOB_READS,
        activity=activities.job,
        is_job=True,
    ),
    Kind(
        ("batch", "CronJob"),
        resolver_of(workloads.cron_job),
        reads=workloads.CRON_READS,
        serves=False,
        activity=activities.cron_job,
        short_names=["cj"],
    ),
    Kind(
        ("argoproj.io", "Workflow"),
        resolver_of(workloads.workflow),
        reads=workloads.WORKFLOW_READS | activities.WORKFLOW_READS,
        activity=activities.workflow,
        is_job=True,
        short_names=["wf"],
    ),
    Kind(
        CLAIM,
        resolver_of(infrastructure.volume_claim),
        reads=infrastructure.READS,
        serves=False,
        plumbing=True,
        background=True,
        short_names=["pvc"],
    ),
    Kind(
        SERVICE,
        resolver_of(infrastructure.service),
        reads=infrastructure.READS,
        plumbing=True,
        listed_after=[DEPLOYMENT, STATEFUL_SET, DAEMON_SET],
        short_names=["svc"],
    ),
    Kind(
        INGRESS,
        resolver_of(infrastructure.ingress),
        reads=infrastructure.READS,
        plumbing=True,
        listed_after=[SERVICE],
        short_names=["ing"],
    ),
    Kind(
        ("extensions", "Ingress"),
        resolver_of(infrastructure.ingress),
        reads=infrastructure.READS,
        plumbing=True,
        short_names=["ing"],
    ),
    Kind(
        NODE,
        node.RESOLVER,
        reads=node.READS,
        is_shared=True,
        serves=False,
        plumbing=True,
        background=True,
        short_names=["no"],
    ),
    Kind(ENDPOINT_SLICE, is_root=_never, is_optional=True, background=True),
    Kind(RESOURCE_CLAIM, is_root=_never, is_optional=True, background=True),
    Kind(CONFIG_MAP, is_root=_never, is_optional=True, only_metadata=True, background=True, short_names=["cm"]),
    Kind(SECRET, is_root=_never, is_optional=True, only_metadata=True, background=True, watched=False),
    Kind(NAMESPACE, sharding=Sharding.AS_NAMESPACE, serves=False, plumbing=True, background=True, short_names=["ns"]),
    Kind(EVENT, field_selector=events.FIELD_SELECTOR, background=True, short_names=["ev"]),
    Kind(
        ("autoscaling", "HorizontalPodAutoscaler"),
        autoscaler.RESOLVER,
        reads=autoscaler.READS,
        serves=False,
        plumbing=True,
        short_names=["hpa"],
    ),
    Kind(
        ("apiregistration.k8s.io", "APIService"),
        resolver_of(infrastructure.api_service),
        reads=infrastructure.READS,
        plumbing=True,
    ),
]
