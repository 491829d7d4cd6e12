"""A seeded, endless stream of watch events, shaped like a real cluster's: mostly Pods, and all four systems.

Objects are built on a Pod and a Deployment from the recordings, so they have real sizes, managedFields included.
"""

import itertools
import json
import random
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

Json = dict[str, Any]

CREATED = "2026-03-02T09:00:00Z"
_DATA = Path(__file__).parents[1] / "tests/data"
_RECORDING = _DATA / "recordings/stories/deployment-rollback.jsonl"


@cache
def _recorded(kind: str) -> Json:
    objects = (json.loads(line)["object"] for line in _RECORDING.read_bytes().splitlines())
    return max((found for found in objects if found["kind"] == kind), key=lambda found: len(json.dumps(found)))


def _condition(type: str, status: bool | None, reason: str = "", message: str = "") -> Json:
    return {"type": type, "status": "Unknown" if status is None else str(status), "reason": reason, "message": message}


_STAGES: dict[str, tuple[str, Json]] = {
    "creating": ("Pending", {"waiting": {"reason": "ContainerCreating"}}),
    "starting": ("Running", {"running": {"startedAt": CREATED}}),
    "ready": ("Running", {"running": {"startedAt": CREATED}}),
    "crashing": (
        "Running",
        {"waiting": {"reason": "CrashLoopBackOff", "message": "back-off 20s restarting failed container"}},
    ),
    "killed": ("Failed", {"terminated": {"reason": "OOMKilled", "exitCode": 137}}),
}


@dataclass(frozen=True)
class Shape:
    pods: int = 5
    """Under each root that has Pods."""
    padded: bool = True
    """With all that a real object carries and no resolver reads."""
    trouble: float = 0.3
    """How often the next thing to happen to a root is a crash rather than a rollout."""
    namespaces: int = 40
    nodes: int = 5000


class Plot:
    """The life of one root."""

    def __init__(self, number: int, seed: int, shape: Shape) -> None:
        self.name, self.namespace = f"workload-{number}", f"team-{number % shape.namespaces}"
        self._shape, self._chance = shape, random.Random(f"{seed}/{number}")
        self._versions, self._serials = itertools.count(1), itertools.count(1)
        self._uids: dict[str, str] = {}

    def _uid(self, name: str) -> str:
        if name not in self._uids:
            self._uids[name] = f"{self._chance.getrandbits(144):036x}"
        return self._uids[name]

    def _event(self, type: str, name: str, spec: Json, status: Json, deleted: bool = False, **metadata: Any) -> Json:
        api_version, _, kind = type.rpartition("/")
        if self._shape.padded:
            model = _recorded("Pod" if kind == "Pod" else "Deployment")
            spec = model["spec"] | spec
            metadata = {key: model["metadata"].get(key, {}) for key in ("annotations", "managedFields")} | metadata
        identity = {
            "name": name,
            "namespace": self.namespace,
            "uid": self._uid(f"{kind}/{name}"),
            "creationTimestamp": CREATED,
        }
        metadata = (
            identity | {"resourceVersion": str(next(self._versions)), "labels": {"team": self.namespace}} | metadata
        )
        if deleted:
            del self._uids[f"{kind}/{name}"]
        body = {"kind": kind, "apiVersion": api_version, "metadata": metadata, "spec": spec, "status": status}
        return {"type": "DELETED" if deleted else "MODIFIED", "object": body}

    def _owner(self, type: str, name: str) -> list[Json]:
        api_version, _, kind = type.rpartition("/")
        return [
            {
                "apiVersion": api_version,
                "kind": kind,
                "name": name,
                "uid": self._uid(f"{kind}/{name}"),
                "controller": True,
            }
        ]

    def _pod(self, name: str, stage: str, belongs: Json, **more: Any) -> Json:
        phase, state = _STAGES[stage]
        real = _recorded("Pod")["status"] if self._shape.padded else {"containerStatuses": [{"name": "api"}]}
        ready = stage == "ready"
        gates = ("PodReadyToStartContainers", "Initialized", "PodScheduled")
        conditions = [
            *(_condition(gate, True) for gate in gates),
            _condition("Ready", ready),
            _condition("ContainersReady", ready),
        ]
        status = real | {
            "phase": phase,
            "conditions": [
                condition | {"lastProbeTime": None, "lastTransitionTime": CREATED} for condition in conditions
            ],
            "containerStatuses": [real["containerStatuses"][0] | {"ready": ready, "state": state, "lastState": {}}],
        }
        spec = {"nodeName": f"node-{zlib.crc32(name.encode()) % self._shape.nodes}"}
        return self._event("v1/Pod", name, spec, status, **belongs, **more)

    def _start_pods(self, belongs: Json) -> tuple[list[str], Iterator[Json]]:
        names = [f"{self.name}-7d4b9c8f6-{next(self._serials):05x}" for _ in range(self._shape.pods)]
        return names, (self._pod(name, stage, belongs) for stage in ("creating", "starting", "ready") for name in names)

    def _stop_pods(self, names: list[str], belongs: Json) -> Iterator[Json]:
        for name in names:
            yield self._pod(name, "ready", belongs, deletionTimestamp=CREATED)
            yield self._pod(name, "starting", belongs, deletionTimestamp=CREATED, deleted=True)

    def _serve(self, root: Callable[[int, bool], list[Json]], belongs: Json) -> Iterator[Json]:
        """Rollouts, with now and then a crash between them."""
        pods: list[str] = []
        for revision in itertools.count(1):
            yield from root(revision, False)
            old, (pods, starting) = pods, self._start_pods(belongs)
            yield from starting
            yield from root(revision, True)
            yield from self._stop_pods(old, belongs)
            while self._chance.random() < self._shape.trouble:
                victim = self._chance.choice(pods)
                yield from (self._pod(victim, stage, belongs) for stage in ("crashing", "ready"))

    def deployment(self) -> Iterator[Json]:
        def root(revision: int, done: bool) -> list[Json]:
            pods = self._shape.pods
            counts = dict.fromkeys(("updatedReplicas", "availableReplicas", "readyReplicas"), pods if done else 0)
            status = {
                "observedGeneration": revision,
                "replicas": pods,
                "conditions": [_condition("Available", done)],
                **counts,
            }
            return [self._event("apps/v1/Deployment", self.name, {"replicas": pods}, status, generation=revision)]

        owner = self._owner("apps/v1/ReplicaSet", f"{self.name}-7d4b9c8f6")
        return self._serve(root, {"labels": {"pod-template-hash": "7d4b9c8f6"}, "ownerReferences": owner})

    def inference_service(self) -> Iterator[Json]:
        label = {"serving.kserve.io/inferenceservice": self.name}

        def root(revision: int, done: bool) -> list[Json]:
            new, old = f"{self.name}-{revision:05}", f"{self.name}-{max(revision - 1, 1):05}"
            traffic = [{"revisionName": new, "latestRevision": True, "percent": 100 if done else 10}]
            predictor = {
                "latestReadyRevision": new,
                "latestRolledoutRevision": new if done else old,
                "traffic": traffic,
            }

            def conditions(*types: str) -> list[Json]:
                return [_condition(type, done or None) | {"lastTransitionTime": CREATED} for type in types]

            knative = {
                "conditions": conditions("Ready", "RoutesReady"),
                "latestReadyRevisionName": new,
                "traffic": traffic,
            }
            status = {
                "conditions": conditions("IngressReady", "PredictorReady", "Ready"),
                "components": {"predictor": predictor},
            }
            labels = label | {"component": "predictor"}
            return [
                self._event("serving.knative.dev/v1/Service", f"{self.name}-predictor", {}, knative, labels=labels),
                self._event("serving.kserve.io/v1beta1/InferenceService", self.name, {"predictor": {}}, status),
            ]

        return self._serve(root, {"labels": label})

    def training_job(self) -> Iterator[Json]:
        type = "kubeflow.org/v1/PyTorchJob"

        def job(condition: str, deleted: bool = False) -> Json:
            return self._event(
                type, self.name, {}, {"conditions": [_condition(condition, True, f"Job{condition}")]}, deleted
            )

        while True:
            belongs = {"ownerReferences": self._owner(type, self.name)}
            yield job("Created")
            pods, starting = self._start_pods(belongs)
            yield from starting
            yield job("Running")
            end = "Failed" if self._chance.random() < self._shape.trouble else "Succeeded"
            if end == "Failed":
                yield self._pod(self._chance.choice(pods), "killed", belongs)
            yield job(end)
            yield from self._stop_pods(pods, belongs)
            yield job(end, deleted=True)

    def llm(self) -> Iterator[Json]:
        server = self._uid("server")

        def row(resource: str, status: str, **columns: str) -> Json:
            columns |= {
                "id": server if resource == "servers" else self._uid(resource),
                "name": self.name,
                "status": status,
            }
            times = {"created_at": CREATED, "updated_at": CREATED, "update_version": next(self._versions)}
            return {"resource": resource, "event_type": "UPDATE", "object": columns | times}

        yield row("llms", "creating", cmp_id=server)
        yield row("servers", "running", hypervisor="pod")
        for status in itertools.cycle(("probing", "running", "crash_loop_back_off")):
            yield row("containers", status, guest_id=server)

    def task_resource_group(self) -> Iterator[Json]:
        type = "kuscia.secretflow/v1alpha1/TaskResource"
        spec = {"minReservedMembers": 2, "initiator": "alice", "parties": [{"domainID": "alice"}, {"domainID": "bob"}]}
        labels = {"kuscia.secretflow/task-resource-group-uid": self._uid(f"TaskResourceGroup/{self.name}")}

        def party(domain: str, phase: str) -> Json:
            status = {"phase": phase, "lastTransitionTime": "2026-03-02T09:00:01Z"}
            return self._event(type, f"{self.name}-{domain}", {}, status, namespace=domain, labels=labels)

        for round in itertools.count():
            yield from (party("alice", "Reserving"), party("bob", "Reserving"))
            status = {"phase": "Reserving", "retryCount": round, "lastTransitionTime": CREATED}
            yield self._event(f"{type}Group", self.name, spec, status, namespace="")
            yield party("alice", "Reserved")
            yield party("bob", "Failed" if self._chance.random() < 0.5 else "Reserved")


Life = Callable[[Plot], Iterator[Json]]

_MIX: list[Life] = [
    *[Plot.deployment] * 12,
    *[Plot.inference_service] * 3,
    *[Plot.training_job] * 3,
    Plot.llm,
    Plot.task_resource_group,
]


def listing(
    roots: int, seed: int = 1, shape: Shape | None = None, lives: Sequence[Life] = _MIX[:-2]
) -> Iterator[tuple[str, Json]]:
    """A running cluster's workloads as a first list shows them: roots that have Pods, and each object once."""
    shape = shape or Shape()
    for number, life in zip(range(roots), itertools.cycle(lives), strict=False):
        plot = Plot(number, seed, shape)
        until_running = 3 * shape.pods + (4 if life is Plot.inference_service else 2)
        latest = {event["object"]["metadata"]["uid"]: event for event in itertools.islice(life(plot), until_running)}
        yield from ((plot.name, event) for event in latest.values())


def node(name: str, *, ready: bool = True, version: int = 1, since: str = CREATED) -> Json:
    """With the list of images that makes up most of a real one."""
    metadata = {"name": name, "uid": f"uid-of-{name}", "creationTimestamp": CREATED, "resourceVersion": str(version)}
    pressures = [_condition(f"{what}Pressure", False) for what in ("Memory", "Disk", "PID")]
    state = _condition("Ready", True) if ready else _condition("Ready", None, "NodeStatusUnknown", "No word from it")
    status = {
        "conditions": [one | {"lastTransitionTime": since} for one in (*pressures, state)],
        "images": [{"names": [f"registry.example/image-{n}@sha256:{n:064x}"], "sizeBytes": 10**8} for n in range(30)],
    }
    body = {"kind": "Node", "apiVersion": "v1", "metadata": metadata, "spec": {}, "status": status}
    return {"type": "MODIFIED", "object": body}


def warning(pod: Json, number: int = 0) -> Json:
    """Of a readiness probe that has failed now and then."""
    about = {key: pod["metadata"][key] for key in ("namespace", "name", "uid")}
    name = f"{about['name']}.{number:x}"
    metadata = {"name": name, "namespace": about["namespace"], "uid": f"uid-of-{name}", "creationTimestamp": CREATED}
    body = {
        "kind": "Event",
        "apiVersion": "v1",
        "metadata": metadata | {"resourceVersion": str(number + 1)},
        "involvedObject": about | {"apiVersion": "v1", "kind": "Pod", "fieldPath": "spec.containers{api}"},
        "type": "Warning",
        "reason": "Unhealthy",
        "message": f'Readiness probe failed: Get "http://10.0.{zlib.crc32(name.encode()) % 65536}:8080/ready": timeout',
        "firstTimestamp": CREATED,
        "lastTimestamp": CREATED,
    }
    return {"type": "MODIFIED", "object": body}


def cluster(workloads: Iterable[tuple[str, Json]], nodes: int, warned: float) -> Iterator[tuple[str, Json]]:
    """The Nodes, then the workloads, with a Warning Event after that share of the events of their Pods."""
    yield from ((name := f"node-{number}", node(name)) for number in range(nodes))
    pods = warnings = 0
    for key, event in workloads:
        yield key, event
        pods += event["object"].get("kind") == "Pod"
        if warnings < int(pods * warned):
            yield key, warning(event["object"], warnings)
            warnings += 1


def events(roots: int, seed: int = 1, shape: Shape | None = None) -> Iterator[tuple[str, Json]]:
    """Each event with its root's name. As a key it keeps a root's events in order, so a run has one right result."""
    chance = random.Random(seed)
    plots = [Plot(number, seed, shape or Shape()) for number in range(roots)]
    lives = [(plot.name, _MIX[number % len(_MIX)](plot)) for number, plot in enumerate(plots)]
    while True:
        name, life = chance.choice(lives)
        yield name, next(life)


def recorded(copies: int) -> Iterator[tuple[str, Json]]:
    """Yields the recordings of a real kubelet and real controllers, all at once, with each copy as its own cluster.

    They lose their times and heartbeats, so they arrive as a backlog of the present and no timer fires among them.
    """
    files = sorted(file for folder in ("real", "kubelet") for file in (_DATA / folder).glob("*.jsonl"))

    def events_of(file: Path, cluster: str) -> Iterator[tuple[str, Json]]:
        for line in map(json.loads, file.read_bytes().splitlines()):
            if line["type"] != "BOOKMARK":
                yield cluster, {"type": line["type"], "object": line["object"], "cluster": cluster}

    streams = [events_of(file, f"{file.stem}-{copy}") for copy in range(copies) for file in files]
    return filter(None, itertools.chain.from_iterable(itertools.zip_longest(*streams)))
