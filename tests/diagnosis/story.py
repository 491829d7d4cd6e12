"""Writes a story of a cluster, second by second, with objects as their controllers would leave them."""

import copy

import msgspec
import pytest

from statusflow import custom_rules
from statusflow.ingest.logs.signatures import summarize
from statusflow.model.times import format_time
from tests.support.objects import START, event
from tests.support.rule_inputs import replayed_both_ways

RULES = custom_rules.load([])
VERSIONS = {
    **dict.fromkeys(("Pod", "Node", "Namespace", "Service", "PersistentVolumeClaim", "ConfigMap", "Secret"), "v1"),
    **dict.fromkeys(("Deployment", "ReplicaSet", "StatefulSet", "DaemonSet"), "apps/v1"),
    **dict.fromkeys(("Job", "CronJob"), "batch/v1"),
    **dict.fromkeys(("RayCluster", "RayJob", "RayService"), "ray.io/v1"),
    "PyTorchJob": "kubeflow.org/v1",
    "JobSet": "jobset.x-k8s.io/v1alpha2",
    **dict.fromkeys(("Workflow", "Rollout"), "argoproj.io/v1alpha1"),
    "HorizontalPodAutoscaler": "autoscaling/v2",
    "LeaderWorkerSet": "leaderworkerset.x-k8s.io/v1",
    **dict.fromkeys(("Workload", "ClusterQueue"), "kueue.x-k8s.io/v1beta1"),
    "PodGroup": "scheduling.volcano.sh/v1beta1",
    "EndpointSlice": "discovery.k8s.io/v1",
    "Ingress": "networking.k8s.io/v1",
    "HTTPRoute": "gateway.networking.k8s.io/v1",
    "ResourceClaim": "resource.k8s.io/v1",
    "InferenceService": "serving.kserve.io/v1beta1",
    "Widget": "example.com/v1",
}


def cases(names, rows):
    """Parametrizes a test by a table whose keys are the ids."""
    return pytest.mark.parametrize(names, rows.values(), ids=rows)


def at(seconds):
    return format_time(START + seconds)


def condition(type, status="True", seconds=None, **more):
    return {"type": type, "status": status, **({} if seconds is None else {"lastTransitionTime": at(seconds)}), **more}


def replicas(wanted, ready):
    counts = dict.fromkeys(("readyReplicas", "availableReplicas"), ready)
    status = {"observedGeneration": 1, "replicas": wanted, "updatedReplicas": wanted, **counts}
    return {"spec": {"replicas": wanted}, "status": status}


def agents(wanted, ready):
    """The status of a DaemonSet."""
    scheduled = dict.fromkeys(("desiredNumberScheduled", "currentNumberScheduled", "updatedNumberScheduled"), wanted)
    return scheduled | dict.fromkeys(("numberReady", "numberAvailable"), ready)


FAILED = {"conditions": [condition("Failed")]}
QUOTA = 'pods "x" is forbidden: exceeded quota: gpus'
WEBHOOK_DOWN = 'Internal error occurred: failed calling webhook "policy.example.com": context deadline exceeded'

# The last lines of logs.
CUDA_OOM = "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB"
ECC = "RuntimeError: CUDA error: uncorrectable ECC error encountered"
PEER_LOST = "RuntimeError: [../gloo/transport/tcp/pair.cc:534] Connection closed by peer [10.0.0.7]:4242"
BUG = "KeyError: 'label'"


def gpus(count=8, resource="nvidia.com/gpu"):
    """The part of a Pod's spec that asks for them."""
    return {"containers": [{"name": "app", "resources": {"limits": {resource: str(count)}}}]}


def exit_(code, seconds, reason="Error", **more):
    return {"terminated": {"exitCode": code, "reason": reason, "startedAt": at(0), "finishedAt": at(seconds), **more}}


class Thing:
    """One object. Each method sends its next version."""

    def __init__(self, story, kind, name, owner, **metadata):
        self.story, self.kind, self.name = story, kind, name
        self.spec, self.status = {}, {}
        self.metadata = {"uid": f"uid-{kind}-{name}-{len(story.events)}", "creationTimestamp": at(story.now)} | metadata
        if kind in ("Node", "Namespace", "ClusterQueue"):
            self.metadata["namespace"] = ""
        if owner:
            self.metadata["ownerReferences"] = [owner.reference | {"controller": True}]

    @property
    def reference(self):
        return {"apiVersion": VERSIONS[self.kind], "kind": self.kind, "name": self.name, "uid": self.metadata["uid"]}

    def set(self, spec=(), status=(), type="MODIFIED", **metadata):
        self.spec.update(spec), self.status.update(status), self.metadata.update(metadata)
        parts = copy.deepcopy({"spec": self.spec, "status": self.status, **self.metadata})
        self.story.events.append(
            event(VERSIONS[self.kind], self.kind, self.name, type=type, at=self.story.now, **parts)
        )
        return self

    def delete(self):
        return self.set(type="DELETED")

    def warn(self, reason, message, container=None, type="MODIFIED", *, since=None, level="Warning"):
        """Sends an Event about it, which has been repeated `since` that second."""
        about = (
            self.reference
            | {"namespace": "ml"}
            | ({"fieldPath": f"spec.containers{{{container}}}"} if container else {})
        )
        one = event("v1", "Event", f"{self.name}.{len(self.story.events)}", type=type, at=self.story.now)
        times = {"firstTimestamp": at(self.story.now if since is None else since), "lastTimestamp": at(self.story.now)}
        one["object"] |= {"type": level, "reason": reason, "message": message, "involvedObject": about, **times}
        self.story.events.append(one)
        return one

    def evidence(self, topic, **fields):
        """Sends what the collector has looked up about it."""
        one = event("statusflow.io/v1", "Evidence", f"{self.name}.{topic}", at=self.story.now)
        one["object"] |= {"about": self.reference | {"namespace": "ml"}, "evidence": {"topic": topic, **fields}}
        self.story.events.append(one)
        return self


class ConfigMap(Thing):
    def write(self, field="f:data", manager="kubectl"):
        """The API server keeps one entry for each writer, with the time of its last write."""
        others = [one for one in self.metadata.get("managedFields", []) if one["manager"] != manager]
        entry = {"manager": manager, "time": at(self.story.now), "fieldsV1": {field: {}}}
        return self.set(managedFields=[*others, entry])


class Node(Thing):
    def ready(self, status="True", **spec):
        reason = {"True": "KubeletReady", "False": "KubeletNotReady", "Unknown": "NodeStatusUnknown"}[status]
        return self.set(spec, {"conditions": [condition("Ready", status, self.story.now, reason=reason)]})

    def report(self, type, status="True", **more):
        """Sets a condition, as a monitor does."""
        others = [one for one in self.status["conditions"] if one["type"] != type]
        return self.set(status={"conditions": [*others, condition(type, status, self.story.now, **more)]})

    def gpus(self, allocatable, capacity=8, more=(), **metadata):
        counts = {"allocatable": allocatable, "capacity": capacity}
        status = {side: {"nvidia.com/gpu": str(count), **dict(more)} for side, count in counts.items()}
        return self.set(status=status, **metadata)


class Pod(Thing):
    def _is(self, phase, ready, **container):
        conditions = {one["type"]: one for one in self.status.get("conditions", [])}
        if conditions.get("Ready", {}).get("status") != str(ready):
            conditions["Ready"] = condition("Ready", str(ready), self.story.now)
        first, *others = self.status.get("containerStatuses") or [{"name": "app", "restartCount": 0}]
        statuses = [first | {"ready": ready} | container, *others]
        return self.set(status={"phase": phase, "conditions": list(conditions.values()), "containerStatuses": statuses})

    def pending(self, reason="ContainerCreating", **more):
        return self._is("Pending", False, state={"waiting": {"reason": reason, **more}})

    def unschedulable(self, message="0/3 nodes are available."):
        unscheduled = condition("PodScheduled", "False", self.story.now, reason="Unschedulable", message=message)
        return self.set({"nodeName": ""}, {"phase": "Pending", "conditions": [unscheduled]})

    def run(self, ready=True):
        return self._is("Running", ready, state={"running": {"startedAt": at(self.story.now)}})

    def ready(self, ready=True):
        return self._is("Running", ready)

    def fail(self, code=1, reason="Error", **more):
        return self._is("Failed", False, state=exit_(code, self.story.now, reason, **more))

    def succeed(self):
        return self._is("Succeeded", False, state=exit_(0, self.story.now, "Completed"))

    def evict(self, message="The node was low on resource: memory."):
        self.status.update(reason="Evicted", message=message)
        return self.fail(137)

    def crash_after(self, *runs, code=1, reason="Error"):
        """Its container runs for each of these seconds, exits, and is ready again at once."""
        for seconds in runs:
            started = self.status["containerStatuses"][0]["state"]["running"]["startedAt"]
            self.story.wait(seconds)
            self.restart(code, reason, startedAt=started)
        return self

    def restart(self, code=1, reason="Error", ready=True, **more):
        count = self.status["containerStatuses"][0]["restartCount"] + 1
        state, last = {"running": {"startedAt": at(self.story.now)}}, exit_(code, self.story.now, reason, **more)
        return self._is("Running", ready, state=state, lastState=last, restartCount=count)

    def log(self, error, *, keeps_line=False):
        """Sends what the collector makes of the traceback of its latest exit."""
        container = self.status["containerStatuses"][0]
        exit = container["state"].get("terminated") or container["lastState"]["terminated"]
        summary = summarize(f'Traceback (most recent call last):\n  File "main.py", line 1, in <module>\n{error}\n')
        log = msgspec.to_builtins(summary if keeps_line else msgspec.structs.replace(summary, line=""))
        return self.evidence("Exit", container="app", time=exit["finishedAt"], exitCode=exit["exitCode"], log=log)

    def end_work(self, code, beside):
        self.status["containerStatuses"].append({"name": beside, "ready": True, "state": {"running": {}}})
        return self._is("Running", False, state=exit_(code, self.story.now))

    def disrupt(self, reason):
        mark = condition("DisruptionTarget", "True", self.story.now, reason=reason)
        return self.set(status={"conditions": [*self.status["conditions"], mark]})

    def terminate(self):
        return self.set(deletionTimestamp=at(self.story.now + 30), deletionGracePeriodSeconds=30)


class Story:
    def __init__(self):
        self.events, self.now = [], 0

    def wait(self, seconds):
        self.now += seconds
        self.events.append(event("example.com/v1", "Clock", "clock", at=self.now, namespace="other"))
        return self

    def add(self, kind, name, owner=None, spec=(), status=(), **metadata):
        return Thing(self, kind, name, owner, **metadata).set(spec, status)

    def node(self, name, status="True"):
        return Node(self, "Node", name, None).ready(status)

    def config(self, name="settings", kind="ConfigMap"):
        return ConfigMap(self, kind, name, None).write()

    def pod(self, name, owner, node="node-1", spec=(), **metadata):
        """Not sent until it is given a state."""
        made = Pod(self, "Pod", name, owner, **metadata)
        serves = not owner or owner.kind in ("ReplicaSet", "StatefulSet", "DaemonSet", "InferenceService")
        made.spec = {
            "nodeName": node,
            "restartPolicy": "Always" if serves else "Never",
            "containers": [{"name": "app"}],
        }
        made.spec.update(spec)
        return made

    def service(self, kind="Deployment", count=1, name="web"):
        """One that is up: the root, what makes its Pods, and those."""
        root = self.add(kind, name, **replicas(count, count), generation=1)
        maker = self.add("ReplicaSet", f"{name}-abc", root, **replicas(count, count)) if kind == "Deployment" else root
        return root, maker, [self.pod(f"{name}-{n}", maker, f"node-{n + 1}").run() for n in range(count)]

    def training(self, count=2, **spec):
        job = self.add("PyTorchJob", "sft", status={"conditions": [condition("Running")]})
        return job, [self.pod(f"rank-{n}", job, f"node-{n + 1}", spec).run() for n in range(count)]

    def job(self, name="train", **spec):
        return self.add("Job", name, spec=spec, status={"active": 1})

    def queued(self, *conditions, **status):
        """A Job that Kueue keeps suspended, and its Workload."""
        held = {"conditions": [condition("Suspended", "True", self.now)]}
        job = self.add("Job", "train", spec={"suspend": True}, status=held)
        status["conditions"] = list(conditions)
        return job, self.add("Workload", "job-train", job, {"queueName": "research"}, status)

    def model(self, *components):
        """An InferenceService that says it is ready, and what makes its Pods. Each is named after its component."""
        ready = [condition("Ready"), *(condition(f"{name.title()}Ready") for name in components)]
        spec = {name: {} for name in ("predictor", *components)}
        service = self.add("InferenceService", "m", spec=spec, status={"conditions": ready})

        def pod(name):
            labels = {"serving.kserve.io/inferenceservice": "m", "component": name.rstrip("2")}
            return self.pod(name, service, labels=labels)

        return service, pod

    def told(self, thing, type="status.changed"):
        changes = replayed_both_ways(self.events, RULES).changes
        of_thing = (one for one in changes if one["data"]["resource"]["uid"] == thing.metadata["uid"])
        return [one["data"] for one in of_thing if one["type"].endswith(type)]

    def healths(self, thing):
        found = [data["health"] for data in self.told(thing)]
        return [health for n, health in enumerate(found) if found[n - 1 : n] != [health]]

    def record(self, thing):
        result = replayed_both_ways(self.events, RULES)
        assert not result.rejected
        return next(one for one in result.current.values() if one["resource"]["uid"] == thing.metadata["uid"])

    def answer(self, thing):
        """The health, then each cause as `name reason`."""
        record = self.record(thing)
        return [record["health"], *(f"{cause['name']} {cause['reason']}" for cause in record["causes"])]

    def cause(self, thing, *fields):
        """These fields of the first cause, with None for what it leaves out."""
        first = self.record(thing)["causes"][0]
        return tuple(map(first.get, fields))

    def serving(self, thing):
        record = self.record(thing)
        return record["health"], record["available"]
