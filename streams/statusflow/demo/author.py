"""Writes the story's objects as watch events."""

import itertools
import time
from typing import Any

from msgspec import structs

from statusflow.ingest.fields.lenient import decode_any
from statusflow.ingest.logs.signatures import summarize
from statusflow.kinds.children.evidence import About, Evidence, Topic, as_event
from statusflow.model.times import format_time

Json = dict[str, Any]
Beat = list[Json]
"""Events that happen at the same moment. Children come before their roots."""

NO_GPU = "0/3 nodes are available: 3 Insufficient nvidia.com/gpu."


class Author:
    def __init__(self, age: int = 0) -> None:
        """The objects that it writes were created `age` seconds ago."""
        self.created = ago(age)
        self._versions = itertools.count(1)

    def event(self, type: str, path: str, spec: Json, status: Json, **metadata: Any) -> Json:
        """`type` is apiVersion/Kind, and `path` is namespace/name."""
        api_version, _, kind = type.rpartition("/")
        namespace, _, name = path.rpartition("/")
        metadata |= {"name": name, "namespace": namespace, "uid": f"uid-{name}", "creationTimestamp": self.created}
        metadata["resourceVersion"] = str(next(self._versions))
        body = {"apiVersion": api_version, "kind": kind, "metadata": metadata, "spec": spec, "status": status}
        return {"type": "MODIFIED", "object": body}

    def pod(
        self, path: str, container: str, state: Json | None, *, node: str = "gpu-1", lost: bool = False, **metadata: Any
    ) -> Json:
        """A Pod without a `state` is unschedulable. A `lost` Pod is not ready, but its container shows as running."""
        spec: Json = {"containers": [{"name": container}]}
        if state is None:
            status: Json = {
                "phase": "Pending",
                "conditions": [condition("PodScheduled", False, "Unschedulable", NO_GPU)],
            }
        else:
            running = "running" in state
            spec["nodeName"] = node
            status = {
                "phase": "Running" if running else "Failed" if "terminated" in state else "Pending",
                "conditions": [condition("Ready", running and not lost)],
                "containerStatuses": [{"name": container, "ready": running, "state": state}],
            }
        return self.event("v1/Pod", path, spec, status, **metadata)

    def row(self, resource: str, id: str, status: str, **columns: Any) -> Json:
        columns |= {"id": id, "status": status, "created_at": self.created, "updated_at": self.created}
        return {
            "resource": resource,
            "event_type": "UPDATE",
            "object": columns | {"update_version": next(self._versions)},
        }


def log_of(pod: Json, text: str) -> Json:
    """What `collect` sends by default once it has read this log of the Pod's last crash. None of the text is in it."""
    metadata, (container,) = pod["object"]["metadata"], pod["object"]["status"]["containerStatuses"]
    exit, summary = container["lastState"]["terminated"], structs.replace(summarize(text), line="")
    evidence = Evidence(Topic.EXIT, container["name"], exit["finishedAt"], exit_code=exit["exitCode"], log=summary)
    about = About("v1", "Pod", metadata["namespace"], metadata["name"], metadata["uid"])
    return {"type": "MODIFIED", "object": decode_any(as_event(about, evidence).raw)}


def holding(gpus: int, pod: Json) -> Json:
    pod["object"]["spec"]["containers"][0]["resources"] = {"limits": {"nvidia.com/gpu": str(gpus)}}
    return pod


def ago(seconds: int) -> str:
    return format_time(int(time.time()) - seconds)


def condition(type: str, status: bool | None, reason: str = "", message: str = "") -> Json:
    return {"type": type, "status": "Unknown" if status is None else str(status), "reason": reason, "message": message}


def owned_by(type: str, name: str) -> list[Json]:
    api_version, _, kind = type.rpartition("/")
    return [{"apiVersion": api_version, "kind": kind, "name": name, "uid": f"uid-{name}", "controller": True}]
