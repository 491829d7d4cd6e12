"""Pods as a kubelet reports them, and the evidence that a watcher has sent."""

import time
from dataclasses import replace

from statusflow.collector.kubernetes.evidence.limits import LookupLimits
from statusflow.kinds.children.evidence import read_evidence
from statusflow.model.times import format_time
from tests.support.cluster.container_logs import stamped
from tests.support.cluster.namespace import pod_spec

PRIVATE = "row 17 of the patients"
ERROR = f"ValueError: {PRIVATE}"
TRACEBACK = ["Traceback (most recent call last):", '  File "train.py", line 3, in <module>', ERROR]


def quick(**limits):
    return {"lookups": replace(LookupLimits(tick=0.02, requests_per_second=200), **limits)}


def ended(ago=10, code=1, reason="Error"):
    now = int(time.time())
    times = {"startedAt": format_time(now - ago - 60), "finishedAt": format_time(now - ago)}
    return {"terminated": {"exitCode": code, "reason": reason, **times}}


def traceback(ago=10):
    return stamped(TRACEBACK, time.time() - ago - 5)


def put_pod(namespace, name, state, last=None, *, labels=None, metadata=None, spec=None, phase="Running"):
    spec = pod_spec() | {"nodeName": "node-1"} | (spec or {})
    namespace.create("pods", name, labels, metadata, spec=spec)
    set_state(namespace, name, state, last, phase)


def set_state(namespace, name, state, last=None, phase="Running"):
    container = {"name": "app", "image": "app", "ready": False, "restartCount": int(bool(last)), "state": state}
    status = {"phase": phase, "containerStatuses": [container | {"lastState": last or {}}]}
    namespace.patch("pods", f"{name}/status", {"status": status})


def evidence(watcher):
    """Gives all that was sent, by the name of what it is about."""
    found = {}
    for event in watcher.of_kind("Evidence"):
        fields = read_evidence(event.raw)
        found.setdefault(fields.about.name, []).append(fields.evidence)
    return found


def outcomes(watcher, topic="Exit"):
    return {key[2]: count for key, count in watcher.source.lookup_counts().items() if count and key[1] == topic}
