"""Which kinds a role may leave out.

An upgrade replaces the image, and the role only if somebody applies it. So a kind that statusflow came to watch after
its first role was shipped is one that it can do without.
"""

from statusflow.envelopes.events import GroupKind

_FIRST_ROLE = {
    "": "Node PersistentVolumeClaim Pod Service",
    "apiregistration.k8s.io": "APIService",
    "apps": "DaemonSet Deployment ReplicaSet StatefulSet",
    "argoproj.io": "Workflow",
    "autoscaling": "HorizontalPodAutoscaler",
    "batch": "CronJob Job",
    "extensions": "Ingress",
    "jobset.x-k8s.io": "JobSet",
    "kubeflow.org": "JAXJob MPIJob MXJob PaddleJob PyTorchJob TFJob XGBoostJob",
    "kueue.x-k8s.io": "Workload",
    "kuscia.secretflow": "TaskResource TaskResourceGroup",
    "leaderworkerset.x-k8s.io": "LeaderWorkerSet",
    "networking.k8s.io": "Ingress",
    "ray.io": "RayCluster RayJob",
    "serving.knative.dev": "Service",
    "serving.kserve.io": "InferenceService",
    "serving.kubeflow.org": "InferenceService",
    "trainer.kubeflow.org": "TrainJob",
}


def is_in_every_shipped_role(group_kind: GroupKind) -> bool:
    return group_kind[1] in _FIRST_ROLE.get(group_kind[0], "").split()
