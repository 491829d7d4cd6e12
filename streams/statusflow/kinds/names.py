"""Recognises kinds by the names that people type for kubectl, without asking an API server."""

from statusflow.kinds.registry import BUILT_IN

# Kinds without a declaration get records too, if the user has them watched or feeds them.
_UNDECLARED = {
    "": {
        "ComponentStatus": "cs",
        "Endpoints": "ep",
        "LimitRange": "limits",
        "PersistentVolume": "pv",
        "ReplicationController": "rc",
        "ResourceQuota": "quota",
        "ServiceAccount": "sa",
    },
    "apiextensions.k8s.io": {"CustomResourceDefinition": "crd crds"},
    "certificates.k8s.io": {"CertificateSigningRequest": "csr"},
    "events.k8s.io": {"Event": "ev"},
    "networking.k8s.io": {"IPAddress": "ip", "NetworkPolicy": "netpol"},
    "policy": {"PodDisruptionBudget": "pdb"},
    "scheduling.k8s.io": {"PriorityClass": "pc"},
    "storage.k8s.io": {"StorageClass": "sc", "VolumeAttributesClass": "vac"},
    # The platforms' kinds that run or admit work, or that carry traffic.
    "argoproj.io": {"AnalysisRun": "ar", "CronWorkflow": "cwf cronwf", "Experiment": "exp"},
    "autoscaling.internal.knative.dev": {"PodAutoscaler": "kpa pa"},
    "batch.volcano.sh": {"CronJob": "cronvcjob cronvj"},
    "flow.volcano.sh": {"JobFlow": "jf"},
    "gateway.networking.k8s.io": {"Gateway": "gtw", "GatewayClass": "gc", "ListenerSet": "lset"},
    "inference.networking.k8s.io": {"InferencePool": "infpool"},
    "kueue.x-k8s.io": {
        "AdmissionCheck": "ac",
        "Cohort": "co",
        "LocalQueue": "lq queue queues",
        "MultiKueueCluster": "mkc",
    },
    "kuscia.secretflow": {
        "ClusterDomainRoute": "cdr",
        "DomainRoute": "dr",
        "Gateway": "gw",
        "KusciaDeployment": "kd",
        "KusciaJob": "kj",
        "KusciaTask": "kt",
    },
    "scheduling.volcano.sh": {"Queue": "q queue-v1beta1"},
    "scheduling.x-k8s.io": {"ElasticQuota": "eq eqs"},
    "serving.knative.dev": {"Configuration": "config cfg", "Revision": "rev", "Route": "rt"},
    "serving.kserve.io": {"InferenceGraph": "ig", "TrainedModel": "tm"},
    "sparkoperator.k8s.io": {"ScheduledSparkApplication": "scheduledsparkapp", "SparkConnect": "sparkconn"},
}


def _groups_by_name() -> dict[tuple[str, str], set[str]]:
    names = {kind.group_kind: (*kind.short_names, kind.resource_name) for kind in BUILT_IN.values()}
    others = (((group, kind), short.split()) for group, kinds in _UNDECLARED.items() for kind, short in kinds.items())
    groups: dict[tuple[str, str], set[str]] = {}
    for (group, kind), words in (*names.items(), *others):
        for word in words:
            groups.setdefault((word, kind.casefold()), set()).add(group)
    return groups


_GROUPS = _groups_by_name()
"""Maps a short name or plural, together with a kind, to the API groups in which that name means that kind."""


def names_kind(typed: str, group: str | None, kind: str) -> bool:
    """Whether `typed` is the kind, its plural or its short name, in any case and with or without `.GROUP`.

    `group` is None if it is unknown, as that of a cause is. Any group fits then.
    """
    typed, kind = typed.casefold(), kind.casefold()
    word, _, in_group = typed.partition(".")
    is_spelt_out, groups = word in (kind, f"{kind}s", f"{kind}es", f"{kind[:-1]}ies"), _GROUPS.get((word, kind), ())
    if group is None:
        return is_spelt_out or bool(groups)
    return typed == kind or ((is_spelt_out or group in groups) and in_group in ("", group))
