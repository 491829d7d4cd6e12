"""The steps of each scenario. When they begin, `manifests/NAME.yaml` has just been created in the namespace NAME.

The story and the expected answer of each are in tests/data/kubelet/expected.json.
"""

from tests.kubelet import log_checks

SCENARIOS = {}
BESIDE = {"python-traceback": log_checks.running_statusflow}
"""What runs beside a scenario, from before its manifest is created. Its steps get that as their second argument."""


def scenario(steps):
    SCENARIOS[steps.__name__.replace("_", "-")] = steps
    return steps


@scenario
def cronjob_starts_failing(cluster):
    cluster.until("Job", has("Complete"))
    cluster.patch("configmap/warehouse", {"data": {"TOKEN": "revoked"}})
    cluster.until("Job", has("Failed"), count=3)
    cluster.wait(10)


@scenario
def daemonset_bad_host_path(cluster):
    cluster.kubectl("rollout status daemonset/gpu-exporter")
    cluster.wait(20)
    volume = {"name": "driver", "hostPath": {"path": "/run/nvidia/driver"}}
    cluster.patch("daemonset/gpu-exporter", {"spec": {"template": {"spec": {"volumes": [volume]}}}})
    cluster.until("Event", reason("FailedMount"))
    cluster.must_tell_within(240)
    cluster.wait(30)


@scenario
def hook_fails_then_fixed(cluster):
    cluster.until("Pod", restarted(2))
    cluster.must_tell_within(180)
    cluster.patch("configmap/settings", {"data": {"WARM_UP": "/dev/null"}})
    cluster.until("Pod", has("Ready"))
    cluster.wait(480)


@scenario
def indexed_job_bad_shard(cluster):
    cluster.until("Job", has("Failed"))
    cluster.must_tell_within(120)


@scenario
def job_preempted(cluster):
    cluster.until("Pod", has("Ready"))
    cluster.wait(30)
    cluster.kubectl("scale deployment/chat --replicas=1")
    cluster.until("Job", has("Failed"))
    cluster.must_tell_within(120)
    cluster.kubectl("rollout status deployment/chat")


@scenario
def pod_fills_node_disk(cluster):
    cluster.until("Pod", lambda pod: pod["status"]["phase"] == "Failed")
    cluster.must_tell_within(120)


@scenario
def python_traceback(cluster, statusflow):
    cluster.until("Pod", crashed)
    statusflow.check_record(seen_at=cluster.recorder.first_time("Pod", crashed))
    cluster.until("Pod", restarted(2))
    cluster.must_tell_within(120)
    statusflow.check_notification()
    statusflow.check_why()
    statusflow.check_topics()
    cluster.recorder.insert(statusflow.evidence())


@scenario
def startup_probe_too_short(cluster):
    cluster.until("Pod", restarted(2))
    cluster.must_tell_within(180)
    cluster.wait(30)


@scenario
def quiet_drain(cluster):
    cluster.kubectl("rollout status deployment/embedder")
    cluster.add_node("gpu-2")
    cluster.kubectl("drain gpu-1")
    cluster.kubectl("rollout status deployment/embedder")
    cluster.wait(120)


@scenario
def quiet_job_retries(cluster):
    cluster.until("Job", has("Complete"))
    cluster.wait(60)


@scenario
def quiet_recreate(cluster):
    cluster.kubectl("rollout status deployment/whisper")
    cluster.wait(20)
    cluster.kubectl("set image deployment/whisper *=example.invalid/app:2")
    cluster.kubectl("rollout status deployment/whisper")
    cluster.wait(90)


def has(condition):
    wanted = condition, "True"
    return lambda found: any((c["type"], c["status"]) == wanted for c in found["status"].get("conditions", []))


def reason(word):
    return lambda event: event["reason"] == word


def crashed(pod):
    states = (c[which] for c in pod["status"].get("containerStatuses", []) for which in ("state", "lastState"))
    return any("terminated" in state for state in states)


def restarted(times):
    return lambda pod: any(c["restartCount"] >= times for c in pod["status"].get("containerStatuses", []))
