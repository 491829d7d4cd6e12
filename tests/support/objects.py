"""The smallest objects that make a point, and the engine run over them."""

import itertools
import json

from statusflow.engine import local
from statusflow.engine.policy import Policy
from statusflow.engine.route.intake import Rules
from statusflow.ingest.envelopes.decode import decode
from statusflow.model.times import format_time, parse_time
from statusflow.model.wire import encode_json

CREATED = "2026-03-02T09:00:00Z"
START = parse_time(CREATED)

_versions = itertools.count(1)


def event(api_version, kind, name, *, type="MODIFIED", at=None, spec=None, status=None, **metadata):
    """Each one is newer than the last. `at` is in seconds after the object's creation."""
    defaults = {"name": name, "namespace": "ml", "uid": f"uid-{name}", "creationTimestamp": CREATED}
    metadata = defaults | {"resourceVersion": str(next(_versions))} | metadata
    body = {"apiVersion": api_version, "kind": kind, "metadata": metadata, "spec": spec or {}, "status": status or {}}
    return {"type": type, "object": body} | ({} if at is None else {"time": format_time(START + at)})


def owned_by(api_version, kind, name):
    return [{"apiVersion": api_version, "kind": kind, "name": name, "uid": f"uid-{name}", "controller": True}]


def deployment(name="web", *, available=1, **more):
    status = {"replicas": 1, "updatedReplicas": 1, "availableReplicas": available, "readyReplicas": available}
    return event("apps/v1", "Deployment", name, spec={"replicas": 1}, status=status, **more)


def pod(name="web-1", *, of="web", waiting=None, message="", **more):
    """A Pod of the Deployment `of`, or a root itself if that is None. Ready unless it is `waiting` for a reason."""
    state = {"waiting": {"reason": waiting, "message": message}} if waiting else {"running": {}}
    status = {
        "phase": "Running",
        "conditions": [{"type": "Ready", "status": str(not waiting)}],
        "containerStatuses": [{"name": "app", "ready": not waiting, "state": state}],
    }
    if of:
        more = {
            "labels": {"pod-template-hash": "abc"},
            "ownerReferences": owned_by("apps/v1", "ReplicaSet", f"{of}-abc"),
        } | more
    return event("v1", "Pod", name, spec={"containers": [{"name": "app"}]}, status=status, **more)


class Replayed:
    """What the in-process engine makes of events, as plain JSON."""

    def __init__(self, events, policy=None, rules=None):
        engine = local.for_replay(policy or Policy(), rules or Rules(), "default")
        values = (event if isinstance(event, bytes) else json.dumps(event).encode() for event in events)
        published = [*(engine.receive(decode(value)) for value in values), engine.finish()]
        self.changes = [json.loads(change) for part in published for change in part.changes]
        self.actions = [json.loads(action) for part in published for action in part.actions]
        self.rejected = [rejected for part in published for rejected in part.rejected]
        self.current = {key: json.loads(encode_json(record)) for key, record in engine.current.items()}


class Clocked(local.LocalEngine):
    """The engine as `live` runs it, with a short retention."""

    def __init__(self, **policy):
        super().__init__(Policy(retention=100, **policy), Rules(), "default")

    def at(self, seconds, *events):
        items = [item for event in events for item in decode(json.dumps(event).encode())]
        self.published = self.receive(items, START + seconds)
        return [json.loads(change)["data"] for change in self.published.changes]

    @property
    def names(self):
        """Of the objects that it holds."""
        return sorted(row.fact.address.rpartition("/")[2] for row in self.partition.objects)
