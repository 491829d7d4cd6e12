"""A morning on an ML platform, as watch events. Every name is invented."""

import itertools
from collections.abc import Iterator
from typing import Any

from statusflow.model.times import format_time

Json = dict[str, Any]
Beat = list[Json]
"""Events that happen at the same moment."""

NO_GPU = "0/3 nodes are available: 3 Insufficient nvidia.com/gpu."
NO_IMAGE = 'Back-off pulling image "registry.example.com/ranker:2.O"'


class _Author:
    def __init__(self, began: float) -> None:
        self.created = format_time(int(began))
        self._versions = itertools.count(1)

    def event(self, type: str, path: str, spec: Json, status: Json, **metadata: Any) -> Json:
        """`type` is apiVersion/Kind, and `path` is namespace/name."""
        api_version, _, kind = type.rpartition("/")
        namespace, _, name = path.rpartition("/")
        metadata |= {"name": name, "namespace": namespace, "uid": f"uid-{name}", "creationTimestamp": self.created}
        metadata["resourceVersion"] = str(next(self._versions))
        body = {"apiVersion": api_version, "kind": kind, "metadata": metadata, "spec": spec, "status": status}
        return {"type": "MODIFIED", "object": body}

    def pod(self, path: str, container: str, state: Json | None, **metadata: Any) -> Json:
        """Without a `state` it cannot be scheduled."""
        if state is None:
            status: Json = {
                "phase": "Pending",
                "conditions": [_condition("PodScheduled", False, "Unschedulable", NO_GPU)],
            }
        else:
            ready = "running" in state
            status = {
                "phase": "Running" if ready else "Failed" if "terminated" in state else "Pending",
                "conditions": [_condition("Ready", ready)],
                "containerStatuses": [{"name": container, "ready": ready, "state": state}],
            }
        return self.event("v1/Pod", path, {"containers": [{"name": container}]}, status, **metadata)

    def row(self, resource: str, id: str, status: str, **columns: Any) -> Json:
        columns |= {"id": id, "status": status, "created_at": self.created, "updated_at": self.created}
        return {
            "resource": resource,
            "event_type": "UPDATE",
            "object": columns | {"update_version": next(self._versions)},
        }


def _condition(type: str, status: bool | None, reason: str = "", message: str = "") -> Json:
    return {"type": type, "status": "Unknown" if status is None else str(status), "reason": reason, "message": message}


def _kubeflow(author: _Author) -> Iterator[Beat]:
    """A training job waits for a GPU, runs, and is killed for memory."""
    owner = [
        {"apiVersion": "kubeflow.org/v1", "kind": "PyTorchJob", "name": "sft", "uid": "uid-sft", "controller": True}
    ]

    def job(condition: Json) -> Json:
        return author.event(
            "kubeflow.org/v1/PyTorchJob", "nlp/sft", {}, {"conditions": [condition]}, labels={"team": "nlp"}
        )

    def worker(state: Json | None) -> Json:
        return author.pod("nlp/sft-worker-0", "pytorch", state, ownerReferences=owner)

    yield [worker(None), job(_condition("Running", True))]
    yield [worker({"running": {}})]
    yield [worker({"terminated": {"reason": "OOMKilled", "exitCode": 137}})]
    yield [job(_condition("Failed", True, "PyTorchJobFailed", "PyTorchJob sft is failed."))]


def _kserve(author: _Author) -> Iterator[Beat]:
    """A model starts, takes a canary whose image cannot be pulled, and is rolled back."""

    def service(ready: bool | None, revision: int, percent: int) -> Json:
        traffic = [
            {"revisionName": f"ranker-v{revision}", "latestRevision": True, "percent": percent},
            {"revisionName": "ranker-v1", "percent": 100 - percent},
        ]
        predictor = {
            "latestReadyRevision": f"ranker-v{revision}",
            "latestRolledoutRevision": "ranker-v1",
            "traffic": traffic,
        }
        status = {
            "conditions": [_condition("Ready", ready, "" if ready else "Deploying")],
            "components": {"predictor": predictor},
        }
        return author.event("serving.kserve.io/v1beta1/InferenceService", "search/ranker", {"predictor": {}}, status)

    def canary() -> Json:
        state = {"waiting": {"reason": "ImagePullBackOff", "message": NO_IMAGE}}
        labels = {"serving.kserve.io/inferenceservice": "ranker"}
        return author.pod("search/ranker-v2-x7k", "kserve-container", state, labels=labels)

    yield [service(None, 1, 100)]
    yield [service(True, 1, 100)]
    yield [service(True, 2, 10)]
    yield [canary()]
    yield [service(True, 2, 0), canary() | {"type": "DELETED"}]


def _cloudpods(author: _Author) -> Iterator[Beat]:
    """An LLM is created, serves, crashes and recovers."""

    def container(status: str) -> Json:
        return author.row("containers", "qwen-0", status, name="qwen-vllm", guest_id="qwen-server")

    yield [author.row("llms", "llm-qwen", "creating", name="qwen", cmp_id="qwen-server")]
    yield [author.row("servers", "qwen-server", "running", hypervisor="pod"), container("probing")]
    for status in ("running", "crash_loop_back_off", "running"):
        yield [container(status)]


def _kuscia(author: _Author) -> Iterator[Beat]:
    """Two parties try to reserve for a joint task. One cannot, until the second round."""

    def group(round: int) -> Json:
        spec = {
            "minReservedMembers": 2,
            "initiator": "bank",
            "parties": [{"domainID": "bank"}, {"domainID": "insurer"}],
        }
        status = {"phase": "Reserving", "retryCount": round, "lastTransitionTime": author.created}
        return author.event("kuscia.secretflow/v1alpha1/TaskResourceGroup", "psi-match", spec, status)

    def party(domain: str, phase: str, why: str = "") -> Json:
        conditions = [_condition("Failed", True, why)] if why else []
        status = {"phase": phase, "lastTransitionTime": author.created, "conditions": conditions}
        labels = {"kuscia.secretflow/task-resource-group-uid": "uid-psi-match"}
        return author.event(
            "kuscia.secretflow/v1alpha1/TaskResource", f"{domain}/psi-{domain}", {}, status, labels=labels
        )

    yield [party("bank", "Reserved"), party("insurer", "Reserving"), group(0)]
    yield [party("insurer", "Failed", "no node has 64Gi of memory free")]
    yield [group(1)]
    yield [party("insurer", "Reserved")]


def story(began: float) -> list[Beat]:
    """The four plots, taking turns."""
    author = _Author(began)
    turns = itertools.zip_longest(_kubeflow(author), _kserve(author), _cloudpods(author), _kuscia(author))
    return [beat for turn in turns for beat in turn if beat]
