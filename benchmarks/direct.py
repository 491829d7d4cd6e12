"""How long a question takes with --direct, on a real control plane. Its controllers make the Pods.

The Deployment that is asked about is in a crash loop, so the answer waits for a log, which the API server gets from a
stand-in for the kubelet.
"""

import tempfile
import time
from pathlib import Path

from benchmarks.harness import say, spread
from tests.collector.kubernetes.evidence.support import ERROR, ended, set_state, traceback
from tests.support.cluster.container_logs import ContainerLogs
from tests.support.cluster.control_plane import ControlPlane
from tests.support.cluster.namespace import Namespace
from tests.support.programs import statusflow, wait_for

DEPLOYMENTS, REPLICAS = 200, 5


def measure() -> None:
    with tempfile.TemporaryDirectory(prefix="statusflow-bench-") as folder:
        plane = ControlPlane(Path(folder), flags=("--kube-api-qps=500", "--kube-api-burst=500"))
        try:
            namespace = _filled(Namespace(plane.start()), ContainerLogs(plane))
            questions = {
                "why deploy/web-0 -n NAMESPACE": ["why", "deploy/web-0", "-n", namespace.name],
                "why deploy/web-0": ["why", "deploy/web-0"],
                "get": ["get"],
            }
            for name, arguments in questions.items():
                runs = []
                for _ in range(5):
                    began = time.perf_counter()
                    answer = statusflow(*arguments, "--direct", "--kubeconfig", plane.kubeconfig).stdout
                    runs.append(time.perf_counter() - began)
                    assert (ERROR if name.startswith("why") else "CrashLoopBackOff") in answer, answer
                say(f"statusflow {name} --direct, among {DEPLOYMENTS * REPLICAS:,} Pods: {spread(runs, 2)} s")
        finally:
            plane.kill()


def _filled(namespace: Namespace, logs: ContainerLogs) -> Namespace:
    for number in range(DEPLOYMENTS):
        namespace.deployment(f"web-{number}", REPLICAS, nodeName="node-1")
    pods = wait_for(lambda: len(found := namespace.list("pods")) == DEPLOYMENTS * REPLICAS and found, "the Pods", 300)
    for metadata in (pod["metadata"] for pod in pods):
        if metadata["labels"]["app"] == "web-0":
            logs.previous[metadata["name"]] = traceback()
            set_state(namespace, metadata["name"], {"waiting": {"reason": "CrashLoopBackOff"}}, last=ended())
        else:
            namespace.set_pod(metadata["name"])

    def ready() -> int:
        return sum(one["status"].get("availableReplicas", 0) for one in namespace.list("deployments"))

    wait_for(lambda: ready() == (DEPLOYMENTS - 1) * REPLICAS, "the controllers", 300)
    return namespace
