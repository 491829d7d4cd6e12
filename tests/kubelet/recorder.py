"""Writes a cluster's watch events to a file, in the order of their arrival.

It keeps whole objects, where `statusflow live --record` keeps only the fields that today's rules read. So a recording
also serves rules that are written later.
"""

import json
import subprocess
import threading
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime

from statusflow.model.times import parse_time

_RESOURCES = {
    "/api/v1": ("nodes", "pods", "events", "persistentvolumeclaims"),
    "/apis/apps/v1": ("deployments", "replicasets", "statefulsets", "daemonsets"),
    "/apis/batch/v1": ("jobs", "cronjobs"),
}


def now():
    return datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


class Recorder:
    def __init__(self, plane, file):
        self._plane, self._file = plane, file
        self._lock = threading.Lock()
        self._latest = {}
        self._events = []

    @contextmanager
    def recording(self):
        """Begins with the Nodes as they are, and ends with a bookmark that says how long nothing else happened."""
        since, nodes = now(), self._plane.get("/api/v1/nodes")
        for node in nodes["items"]:
            self._receive({"type": "ADDED", "object": {"kind": "Node", "apiVersion": "v1", **node}})
        query = f"watch=1&resourceVersion={nodes['metadata']['resourceVersion']}"
        with ExitStack() as watches:
            for group, resources in _RESOURCES.items():
                for resource in resources:
                    watches.enter_context(self._watching(f"{group}/{resource}?{query}"))
            yield self
        self._write({"type": "BOOKMARK", "object": {}, "time": now(), "watching_since": since})

    def seen(self, kind):
        """The last version of each object of a kind, even of one that has been deleted."""
        with self._lock:
            return [found for found in self._latest.values() if found["kind"] == kind]

    def first_time(self, kind, holds):
        """When the first version of an object of a kind arrived of which `holds` is true."""
        with self._lock:
            found = (event for event in self._events if event["object"].get("kind") == kind)
            return next(event["time"] for event in found if holds(event["object"]))

    def insert(self, events):
        """Adds events that no watch gives, each at its own time."""
        with self._lock:
            merged, self._events = sorted([*self._events, *events], key=lambda event: parse_time(event["time"])), []
            self._file.seek(0)
            self._file.truncate()
            for event in merged:
                self._write(event)

    @contextmanager
    def _watching(self, path):
        def read():
            for line in watch.stdout:
                self._receive(json.loads(line))

        with subprocess.Popen(self._plane.kubectl_command("get", "--raw", path), stdout=subprocess.PIPE) as watch:
            reader = threading.Thread(target=read)
            reader.start()
            try:
                yield
                assert reader.is_alive(), f"the watch of {path} ended early, so the recording has a gap"
            finally:
                watch.kill()
                reader.join()

    def _receive(self, event):
        assert event["type"] != "ERROR", event["object"]
        metadata = event["object"]["metadata"]
        metadata.pop("managedFields", None)
        with self._lock:
            self._latest[metadata["uid"]] = event["object"]
            self._write({**event, "time": now()})

    def _write(self, event):
        self._events.append(event)
        print(json.dumps(event, separators=(",", ":")), file=self._file, flush=True)
