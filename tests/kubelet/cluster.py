"""A throwaway cluster with a real kubelet, and the steps that a scenario can take in it."""

import json
import subprocess
import time
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime, timedelta

from tests.kubelet.node import running_node
from tests.kubelet.recorder import Recorder
from tests.support.cluster.control_plane import ControlPlane
from tests.support.programs import wait_for

_CONTROLLERS = ("statefulset", "daemonset", "job", "cronjob", "disruption", "root-ca-cert-publisher")
_STEP_SECONDS = 900


class _PlaneForKubelets(ControlPlane):
    """Its API server shows a certificate to kubelets, which serve logs to nobody else."""

    def _run(self, name, *flags):
        if name == "kube-apiserver":
            flags += ("--kubelet-client-certificate=server.crt", "--kubelet-client-key=server.key")
        super()._run(name, *flags)


@contextmanager
def recorded_cluster(image, namespace, recording):
    """A cluster with the Node gpu-1, whose watch events go to the file `recording`. Its logs go beside that."""
    plane = _PlaneForKubelets(recording.parent, _CONTROLLERS, ["--root-ca-file=server.crt"])
    with plane.running(), ExitStack() as nodes, recording.open("w") as file:
        plane.delete("/api/v1/nodes/node-1")  # it has no kubelet
        plane.create("/api/v1/namespaces", {"metadata": {"name": namespace}})
        recorder = Recorder(plane, file)
        cluster = Cluster(plane, image, namespace, recorder, nodes)
        cluster.add_node("gpu-1")
        with recorder.recording():
            yield cluster


class Cluster:
    def __init__(self, plane, image, namespace, recorder, nodes):
        self.tell_by = None
        """The time by which `notify` must have opened an incident, if the scenario has set one."""
        self.plane, self.namespace, self.recorder = plane, namespace, recorder
        self._image, self._nodes = image, nodes

    def add_node(self, name):
        self._nodes.enter_context(running_node(self.plane, self._image, name))

    def kubectl(self, words, input=None):
        command = self.plane.kubectl_command(f"--namespace={self.namespace}", *words.split())
        done = subprocess.run(command, input=input, capture_output=True, text=True, timeout=_STEP_SECONDS)
        assert done.returncode == 0, f"kubectl {words}: {done.stderr}"

    def patch(self, name, changes):
        self.kubectl(f"patch {name} --patch-file=/dev/stdin", json.dumps(changes))

    def until(self, kind, holds, count=1):
        """Waits until `holds` is true of so many objects of a kind."""

        def enough():
            return sum(map(holds, self.recorder.seen(kind))) >= count

        wait_for(enough, f"{count} {kind} to reach the state that the scenario waits for", _STEP_SECONDS)

    def wait(self, seconds):
        """Lets time pass in the recording, since what statusflow says depends on how long a state has lasted."""
        time.sleep(seconds)

    def must_tell_within(self, seconds):
        """Gives `notify` so long from now to open an incident, and waits that time out."""
        self.tell_by = f"{datetime.now(UTC) + timedelta(seconds=seconds):%Y-%m-%dT%H:%M:%SZ}"
        self.wait(seconds)
