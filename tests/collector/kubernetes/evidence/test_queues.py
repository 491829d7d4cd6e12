"""A queued Workload's place. Kueue does not run here, so the relay answers for its visibility API."""

from aiohttp import web

from statusflow.records.queues import without_holders
from tests.collector.kubernetes.evidence.support import evidence, outcomes, quick
from tests.support.cluster.namespace import Namespace


def test_a_workload_is_told_its_place_and_only_its_own_namespace_is_named(watch, namespace, plane, relay, request):
    for kind in ("Workload", "LocalQueue"):
        path = plane.install("kueue.x-k8s.io", kind, "v1beta2")
        request.addfinalizer(lambda path=path: plane.delete(path))

    def workload(place, name, cluster_queue=None, *more):
        conditions = [{"type": "QuotaReserved", "status": str(bool(cluster_queue))}, *more]
        status = {"conditions": conditions, "admission": cluster_queue and {"clusterQueue": cluster_queue}}
        owners = [{"apiVersion": "example.org/v1", "kind": "Run", "name": name, "uid": name, "controller": True}]
        place.custom("Workload", name, metadata={"ownerReferences": owners}, spec={"queueName": "q"}, status=status)

    other = Namespace(plane)
    namespace.custom("LocalQueue", "q", spec={"clusterQueue": "gpus"})
    for name in "abcd":
        workload(namespace, name, "gpus")
    workload(namespace, "done", "gpus", {"type": "Finished", "status": "True"})
    workload(other, "private", "gpus")
    workload(other, "elsewhere", "cpus")
    workload(namespace, "waits")
    places = f"/apis/visibility.kueue.x-k8s.io/v1beta2/namespaces/{namespace.name}/localqueues/q/pendingworkloads"
    summary = {"items": [{"metadata": {"name": "waits"}, "positionInClusterQueue": 2, "positionInLocalQueue": 0}]}
    relay.answer = lambda request: web.json_response(summary) if request.path == places else None

    def messages(watcher):
        return [one.message for one in evidence(watcher).get("waits", ())]

    options = {"kinds": ["workloads"], "namespaces": [namespace.name, other.name], "tuning": quick()}
    watcher = watch(**options)
    watcher.wait_until(lambda: messages(watcher))
    held = "is held by Run a, Run b, Run c and 1 more in this namespace, and by 1 Workload in another namespace."
    assert messages(watcher) == [f"It is number 3 in the ClusterQueue gpus. Quota there {held}"]

    relay.answer = lambda request: None
    without_api = watch(**options)
    without_api.wait_until(lambda: messages(without_api))
    assert messages(without_api) == [f"Quota in the ClusterQueue gpus {held}"]
    # A limited view takes the names out again, by the wording of these sentences.
    for message in (*messages(watcher), *messages(without_api)):
        assert without_holders(message.encode()).endswith(b" is held by other workloads.")
    assert (outcomes(watcher, "Queue"), outcomes(without_api, "Queue")) == ({"Answered": 1}, {"Missing": 1})

    namespace.patch("workloads", "waits", {"status": {"conditions": None, "admission": {"clusterQueue": "gpus"}}})
    watcher.wait_until(lambda: messages(watcher)[1:] == [""])
