"""From a real API server, through `collect` with the shipped role, Apache Kafka and a worker, to the changes."""

import json

from statusflow.model.event_types import CHANGED
from tests.collector.metrics import samples
from tests.deploy import manifests
from tests.support.cluster.namespace import PASSWORD, pod_spec
from tests.support.programs import http_get, wait_for


def test_a_cluster_from_first_list_to_restart(plane, namespace, relay, pipeline, tmp_path):
    kubeconfig = plane.write_kubeconfig(tmp_path / "role", {"token": manifests.collector_token(plane)}, eu=relay.url)

    def start_collect():
        return pipeline.start("collect", "--port", 0, "--kubeconfig", kubeconfig, "--context", "eu").wait_until_ready()

    def changes(name=None):
        found = (change["data"] for change in pipeline.changes() if change["type"] == CHANGED)
        return [
            data
            for data in found
            if data["resource"]["namespace"] == namespace.name and name in (None, data["resource"]["name"])
        ]

    def sees(name, condition):
        def latest():
            return (found := changes(name)) and condition(found[-1]) and found[-1]

        return wait_for(latest, lambda: f"{name}, which has {changes(name)}:\n{collect.stderr}")

    pipeline.worker("--partitions", 2)
    collect = start_collect()
    assert http_get(f"{collect.url}/readyz") == (200, "ok\n")

    # A rollout raises no alarm.
    namespace.deployment("web", replicas=2)
    namespace.roll_out("web")
    before = sees("web", lambda data: data["health"] == "Healthy")["sequence"]
    namespace.patch("deployments", "web", {"spec": {"template": {"spec": pod_spec("app:2")}}})
    namespace.roll_out("web")
    sees("web", lambda data: data["health"] == "Healthy" and data["sequence"] > before)
    assert [data["health"] for data in changes("web")] == ["Progressing", "Healthy", "Progressing", "Healthy"]

    # The scheduler's own words.
    namespace.gpu_pod("train")
    (cause,) = sees("train", lambda data: data["causes"])["causes"]
    assert cause["reason"] == "Unschedulable"
    assert cause["message"].startswith("0/1 nodes are available: 1 Insufficient nvidia.com/gpu.")

    # A CRD that comes after the start.
    plane.install("serving.kserve.io", "InferenceService", "v1beta1")
    conditions = [{"type": type, "status": "True"} for type in ("IngressReady", "PredictorReady", "Ready")]
    namespace.custom("InferenceService", "churn", spec={"predictor": {}}, status={"conditions": conditions})
    assert sees("churn", lambda data: data["health"] == "Healthy")["resource"]["cluster"] == "eu"

    # A deletion that no watch tells of.
    namespace.deployment("in-the-gap", replicas=0)
    sees("in-the-gap", lambda data: data["health"] == "Healthy")
    relay.cut()
    namespace.delete("deployments", "in-the-gap")
    plane.compact()
    collect.wait_until(lambda: http_get(f"{collect.url}/readyz")[0] == 503, "the cut to show")
    relay.mend()
    sees("in-the-gap", lambda data: data["health"] == "Deleted")
    errors = {(found.labels["kind"], found.labels["reason"]) for found in samples(collect, "errors_total")}
    assert ("Deployment", "Expired") in errors
    assert "Forbidden" not in {reason for _, reason in errors}
    collect.wait_until(lambda: {found.value for found in samples(collect, "watch_up")} == {1}, "every watch")

    # Deletions while it is dead: of a root, and of the Pod that made another root Degraded.
    labels = {"serving.kserve.io/inferenceservice": "churn", "component": "predictor"}
    namespace.create("pods", "churn-predictor", labels, spec=pod_spec())
    namespace.set_pod("churn-predictor", "ImagePullBackOff")
    sees("churn", lambda data: data["health"] == "Degraded")
    known = changes()
    collect.kill()
    namespace.delete("pods", "train")
    namespace.delete("pods", "churn-predictor")
    collect = start_collect()
    sees("train", lambda data: data["health"] == "Deleted")
    sees("churn", lambda data: data["health"] == "Healthy")

    # The readers agree.
    assert "churn" in pipeline.run("get", "isvc", "-n", namespace.name, "--health", "Healthy").stdout
    serve = pipeline.start("serve", "--port", 0).wait_until_ready()
    listed = json.loads(http_get(f"{serve.url}/api/v1/roots?namespace={namespace.name}")[1])["items"]
    assert {root["resource"]["name"]: root["health"] for root in listed} == {"web": "Healthy", "churn": "Healthy"}

    # And the restart announced nothing else.
    assert collect.stop() == 0
    pipeline.drain()
    assert sorted(data["resource"]["name"] for data in changes() if data not in known) == ["churn", "train"]

    published = b"".join(record.value() or b"" for name in ("events", "inventory") for record in pipeline.records(name))
    assert b'"app:2"' in published
    for unwanted in (PASSWORD, '"manager"', "f:metadata", "last-applied-configuration"):
        assert unwanted.encode() not in published
    assert pipeline.messages("dead-letters") == []
    assert relay.to("secrets") == []
