"""Adds what else a running cluster has to a list of its workloads: Pod templates, ConfigMaps, Services and GPUs.

Each workload has its own labels, image and settings, so that a worker can share no more between them than it could in
a real cluster.
"""

import itertools
from collections.abc import Iterable, Iterator

from benchmarks.workload import CREATED, Json

Keyed = tuple[str, Json]

_EDITED = "2026-03-04T15:30:00Z"
_GPU, _GPUS_OF_A_NODE, _NODES_TO_A_GPU_NODE = "nvidia.com/gpu", 8, 10
_PORTS = [{"name": "http", "port": 8080, "protocol": "TCP"}, {"name": "metrics", "port": 9090, "protocol": "TCP"}]


def _has_gpus(number: int) -> bool:
    return number % _NODES_TO_A_GPU_NODE == _NODES_TO_A_GPU_NODE - 1


def with_gpus(events: Iterable[Keyed]) -> Iterator[Keyed]:
    """Gives each Node its capacity and labels, and every tenth its GPUs."""
    for key, event in events:
        if (node := event["object"])["kind"] == "Node":
            number = int(key.rpartition("-")[2])
            room = {"cpu": "96", "memory": "768Gi", "ephemeral-storage": "1Ti", "pods": "110"}
            room |= {_GPU: str(_GPUS_OF_A_NODE)} if _has_gpus(number) else {}
            node["status"] |= {"capacity": room, "allocatable": room}
            node["metadata"]["labels"] = {
                "kubernetes.io/hostname": key,
                "kubernetes.io/arch": "amd64",
                "kubernetes.io/os": "linux",
                "topology.kubernetes.io/zone": f"zone-{number % 3}",
                "karpenter.sh/nodepool": "gpu" if _has_gpus(number) else "general",
            }
        yield key, event


def furnished(workloads: Iterable[Keyed], nodes: int, services: int) -> Iterator[Keyed]:
    """Each workload mounts a ConfigMap, the first Deployments get a Service, and the first jobs take all GPUs."""
    gpus = [f"node-{number}" for number in filter(_has_gpus, range(nodes)) for _ in range(_GPUS_OF_A_NODE)]
    for number, (name, keyed) in enumerate(itertools.groupby(workloads, key=lambda one: one[0])):
        objects = [event["object"] for _, event in keyed]
        pods = [one for one in objects if one["kind"] == "Pod"]
        (root,) = (one for one in objects if one["metadata"]["name"] == name)
        namespace, has_gpu = root["metadata"]["namespace"], root["kind"] == "PyTorchJob" and len(gpus) >= len(pods)

        template = {"metadata": {"labels": _labels(name, namespace)}, "spec": _pod_spec(name, namespace, has_gpu)}
        _set_template(root, template, len(pods))
        for pod in pods:
            pod["metadata"]["labels"] = pod["metadata"]["labels"] | template["metadata"]["labels"]
            pod["spec"] = pod["spec"] | template["spec"] | ({"nodeName": gpus.pop()} if has_gpu else {})

        objects.insert(0, _config_map(name, namespace, is_edited=number % 3 == 0))
        if root["kind"] == "Deployment" and services:
            services -= 1
            objects += [service := _service(name, namespace, number), _slice(service, pods, number)]
        yield from ((name, {"type": "MODIFIED", "object": one}) for one in objects)


def _labels(name: str, namespace: str) -> Json:
    return {"app.kubernetes.io/name": name, "app.kubernetes.io/component": "server", "team": namespace}


def _pod_spec(name: str, namespace: str, has_gpu: bool) -> Json:
    def probe(path: str) -> Json:
        timing = {"timeoutSeconds": 1, "periodSeconds": 10, "successThreshold": 1, "failureThreshold": 3}
        return {"httpGet": {"path": path, "port": 8080, "scheme": "HTTP"}, **timing}

    limits = {"memory": "8Gi"} | ({_GPU: "1"} if has_gpu else {})
    container = {
        "name": "api",
        "image": f"registry.example.com/{namespace}/{name}:1.5.0",
        "args": ["--port=8080", "--config=/etc/app/settings.yaml", f"--model=/models/{name}"],
        "ports": [{"name": one["name"], "containerPort": one["port"], "protocol": "TCP"} for one in _PORTS],
        "env": [
            {"name": "MODEL_NAME", "value": name},
            {"name": "LOG_LEVEL", "value": "info"},
            {"name": "POD_IP", "valueFrom": {"fieldRef": {"apiVersion": "v1", "fieldPath": "status.podIP"}}},
            {"name": "HF_TOKEN", "valueFrom": {"secretKeyRef": {"name": "hub", "key": "token"}}},
        ],
        "resources": {"limits": limits, "requests": limits | {"cpu": "2"}},
        "volumeMounts": [{"name": "settings", "mountPath": "/etc/app"}],
        "readinessProbe": probe("/ready"),
        "livenessProbe": probe("/alive"),
    }
    volume = {"name": "settings", "configMap": {"name": f"{name}-settings", "defaultMode": 420}}
    return {"containers": [container], "volumes": [volume]}


def _set_template(root: Json, template: Json, replicas: int) -> None:
    if root["kind"] == "Deployment":
        root["spec"] = root["spec"] | {
            "selector": {"matchLabels": template["metadata"]["labels"]},
            "template": template,
        }
    elif root["kind"] == "PyTorchJob":
        root["spec"] = {"pytorchReplicaSpecs": {"Worker": {"replicas": replicas, "template": template}}}
    else:
        root["spec"] = {"predictor": template["spec"]}


def _object(type: str, name: str, namespace: str, **metadata: object) -> Json:
    api_version, _, kind = type.rpartition("/")
    identity = {"name": name, "namespace": namespace, "uid": f"uid-of-{kind}-{name}", "creationTimestamp": CREATED}
    return {"kind": kind, "apiVersion": api_version, "metadata": identity | {"resourceVersion": "1"} | metadata}


def _config_map(workload: str, namespace: str, *, is_edited: bool) -> Json:
    """`collect` asks only for its metadata, where the API server notes when the data was written."""
    write = {"manager": "helm", "operation": "Update", "apiVersion": "v1", "time": _EDITED if is_edited else CREATED}
    write |= {"fieldsType": "FieldsV1", "fieldsV1": {"f:data": {".": {}, "f:settings.yaml": {}}}}
    labels = _labels(workload, namespace)
    return _object("v1/ConfigMap", f"{workload}-settings", namespace, labels=labels, managedFields=[write])


def _service(name: str, namespace: str, number: int) -> Json:
    labels, ports = _labels(name, namespace), [one | {"targetPort": one["name"]} for one in _PORTS]
    spec = {"type": "ClusterIP", "clusterIP": f"10.96.{number // 256}.{number % 256}", "ports": ports}
    found = _object("v1/Service", name, namespace, labels=labels)
    return found | {"spec": spec | {"selector": labels}, "status": {"loadBalancer": {}}}


def _slice(service: Json, pods: list[Json], number: int) -> Json:
    name, namespace, uid = (service["metadata"][key] for key in ("name", "namespace", "uid"))
    owner = {"apiVersion": "v1", "kind": "Service", "name": name, "uid": uid, "controller": True}
    labels = service["metadata"]["labels"] | {"kubernetes.io/service-name": name}
    endpoints = [
        {
            "addresses": [f"10.{100 + index}.{number // 256}.{number % 256}"],
            "conditions": {"ready": True, "serving": True, "terminating": False},
            "nodeName": pod["spec"]["nodeName"],
            "targetRef": {"kind": "Pod"} | {key: pod["metadata"][key] for key in ("namespace", "name", "uid")},
        }
        for index, pod in enumerate(pods)
    ]
    type = "discovery.k8s.io/v1/EndpointSlice"
    found = _object(type, f"{name}-x7k2p", namespace, labels=labels, ownerReferences=[owner])
    return found | {"addressType": "IPv4", "ports": _PORTS, "endpoints": endpoints}
