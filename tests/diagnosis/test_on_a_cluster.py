"""What `live` says of outages that Kubernetes' own controllers and scheduler play out. Only the kubelets are ours.

With REAL_TIMES=1 no duration is shortened, which takes about five minutes, and `-s` prints what was measured.
"""

import json
import os
import time

import pytest

from tests.support.cluster.control_plane import ControlPlane
from tests.support.cluster.kubelets import Kubelets
from tests.support.cluster.namespace import pod_spec
from tests.support.programs import Process, wait_for

REAL_TIMES = bool(os.environ.get("REAL_TIMES"))
PATIENCE = 60 if REAL_TIMES else 5
"""Both `warning_after` and `outage_after`. The Job controller tries again after 1, 3 and 7 s, each time with a new
Event, so a wait that began anew with each would end after 12 s."""
SLACK = 5
"""For a busy machine."""


@pytest.fixture(scope="module")
def plane(tmp_path_factory):
    """Of its own: where the other tests run, no Node has a heartbeat and no Job gets Pods."""
    quick = () if REAL_TIMES else ("--node-monitor-period=1s", "--node-monitor-grace-period=6s")
    with ControlPlane(
        tmp_path_factory.mktemp("diagnosis"), ("job", "resourcequota", "nodelifecycle"), quick
    ).running() as made:
        yield made


@pytest.fixture(scope="module")
def kubelets(plane):
    made = Kubelets(plane)
    yield made
    made.stop()


class LiveEngine:
    def __init__(self, process, namespace):
        self.process = process
        self._namespace = namespace.name

    def events(self, name):
        found = map(json.loads, self.process.stdout.split("\n")[:-1])
        place = self._namespace, name
        return [e for e in found if (e["data"]["resource"]["namespace"], e["data"]["resource"]["name"]) == place]

    def sees(self, name, health=None, cause=None):
        def latest():
            assert self.process.alive, self.process.stderr
            for data in (event["data"] for event in self.events(name)[-1:]):
                reasons = [found["reason"] for found in data["causes"]]
                return health in (None, data["health"]) and cause in (None, *reasons) and data
            return None

        return wait_for(latest, lambda: f"{name} to be {health} by {cause}: {self.events(name)[-1:]}", PATIENCE + 60)


@pytest.fixture
def live(plane, kubelets, namespace, tmp_path):
    shortened = {} if REAL_TIMES else {f"STATUSFLOW_{name}_AFTER": str(PATIENCE) for name in ("WARNING", "OUTAGE")}
    started = []

    def start(*arguments):
        command = ("live", "--kubeconfig", plane.kubeconfig, "--output", "changes", *arguments)
        started.append(Process(tmp_path, *command, env=shortened))
        return LiveEngine(started[-1], namespace)

    yield start
    for process in started:
        process.kill()


def seconds_since(start, what):
    seconds = time.time() - start
    print(f"{what}: {seconds:.1f} s")
    return seconds


def job(namespace, name, labels=None, **pod):
    namespace.create("jobs", name, labels, spec={"template": {"spec": pod_spec() | {"restartPolicy": "Never"} | pod}})


def test_a_job_over_quota_is_explained_until_it_has_room(live, namespace):
    namespace.create("resourcequotas", "team", spec={"hard": {"pods": "0"}})
    wait_for(lambda: namespace.list("resourcequotas")[0]["status"].get("used"), "the quota to be counted")
    namespace.cron_job("mark")
    watching = live("-n", namespace.name)
    watching.sees("mark")

    start = time.time()
    job(namespace, "train")
    (cause,) = watching.sees("train", cause="FailedCreate")["causes"]
    # The cluster's times are whole seconds.
    assert PATIENCE - 1 <= seconds_since(start, "from the Job to its cause") <= PATIENCE + SLACK
    assert "exceeded quota: team" in cause["message"]

    if not REAL_TIMES:  # by then the Job controller tries only once a minute
        namespace.delete("resourcequotas", "team")
        wait_for(lambda: not watching.events("train")[-1]["data"]["causes"], "the cause to go")


def test_a_lost_node_degrades_its_workloads_and_is_named(live, kubelets, namespace, plane):
    pool, ours = {"pool": namespace.name}, {"team": "a"}
    kubelets.add_node("gpu-1", pool)
    namespace.deployment("web", labels=ours, nodeSelector=pool)
    job(namespace, "train", ours, nodeSelector=pool)
    namespace.deployment("elsewhere", labels=ours, nodeName="node-1")
    views = {"with Nodes": live(), "by Events alone": live("-n", namespace.name), "selected": live("-l", "team=a")}
    wait_for(lambda: [pod["status"]["phase"] for pod in namespace.list("pods")] == 3 * ["Running"], "the Pods")
    for watching in views.values():
        watching.sees("web", "Healthy")

    def is_lost():
        conditions = plane.get("/api/v1/nodes/gpu-1")["status"]["conditions"]
        return any((found["type"], found["status"]) == ("Ready", "Unknown") for found in conditions)

    start = time.time()
    kubelets.lose("gpu-1")
    wait_for(is_lost, "Kubernetes to notice")
    noticed = start + seconds_since(start, "from the last heartbeat to the Node's condition")
    for how, watching in views.items():
        for name in ("web", "train"):
            first, *_ = watching.sees(name, "Degraded", "NodeNotReady")["causes"]
            assert (first["reason"], first["node"]) == ("NodeNotReady", "gpu-1")
            assert seconds_since(noticed, f"from there to {name} Degraded, {how}") <= SLACK
        assert watching.sees("elsewhere")["health"] == "Healthy"


def test_a_drain_and_rollouts_raise_nothing_however_slow(live, kubelets, namespace, plane):
    pool, names = {"pool": namespace.name}, ("drained", "rolled", "recreated")
    kubelets.add_node("old", pool)
    namespace.deployment("drained", nodeSelector=pool)
    for name in ("rolled", "recreated", "unready"):
        namespace.deployment(name, nodeName="node-1")
    namespace.patch("deployments", "recreated", {"spec": {"strategy": {"type": "Recreate", "rollingUpdate": None}}})
    watching = live()
    for name in (*names, "unready"):
        watching.sees(name, "Healthy")
    kubelets.add_node("new", pool)

    kubelets.pulling = True
    try:
        for name in ("rolled", "recreated"):
            namespace.patch("deployments", name, {"spec": {"template": {"spec": pod_spec("app:2")}}})
        plane.kubectl("drain", "old")
        for name in names:
            watching.sees(name, "Progressing")
        # A real outage that begins later shows that the time for one has passed.
        start = time.time()
        kubelets.fail_readiness(namespace, namespace.pods_of("unready")[0]["name"])
        assert watching.sees("unready", "Degraded", "NotReady")["available"] is False
        assert PATIENCE - 1 <= seconds_since(start, "from no ready replica to Degraded") <= PATIENCE + SLACK
    finally:
        kubelets.pulling = False

    for name in names:
        watching.sees(name, "Healthy")
        events = watching.events(name)
        assert {event["data"]["health"] for event in events} == {"Progressing", "Healthy"}
        assert [e["type"] for e in events if not e["type"].endswith(("status.changed", "spec.changed"))] == []
