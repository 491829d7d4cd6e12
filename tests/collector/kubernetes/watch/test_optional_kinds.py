"""The kinds that only rules read."""

import json

from statusflow.collector.kubernetes.discovery.selection import KindSelection
from statusflow.collector.kubernetes.discovery.served_kinds import ApiResource
from statusflow.engine.route.intake import Rules
from statusflow.settings import Settings

PRIVATE = "private-data"
APPLIED = {"annotations": {"kubectl.kubernetes.io/last-applied-configuration": PRIVATE}}


def test_config_maps_come_as_metadata_unless_a_rule_judges_them(watch, namespace, relay):
    namespace.create("configmaps", "listed", data={"a": PRIVATE})
    watcher = watch(kinds=None).settled()
    namespace.create("configmaps", "watched", data={"a": PRIVATE})
    watcher.hears("ADDED", "watched")

    found = [json.loads(bytes(event.raw)) for event in watcher.of_kind("ConfigMap")]
    assert [(list(one), bool(one["metadata"]["managedFields"])) for one in found] == [(["metadata"], True)] * 2
    assert all("as=PartialObjectMetadata" in request.accept for request in relay.to("configmaps"))
    assert (bool(relay.to("endpointslices")), relay.to("secrets")) == (True, [])

    ruled = watch(kinds=["configmaps"], rules=Rules(kinds={("", "ConfigMap")})).hears("ADDED", "listed")
    assert PRIVATE.encode() in bytes(ruled.events[0].raw)


def test_secrets_are_watched_on_request_without_data_or_annotations(watch, namespace, relay):
    namespace.create("secrets", "listed", metadata=APPLIED, stringData={"a": PRIVATE})
    watcher = watch(watch_secret_metadata=True).settled()
    namespace.create("secrets", "watched", metadata=APPLIED, stringData={"a": PRIVATE})
    watcher.hears("ADDED", "watched")
    relay.cut()
    relay.mend()
    namespace.delete("secrets", "listed")
    watcher.hears("DELETED", "listed")

    found = [json.loads(bytes(event.raw)) for event in watcher.of_kind("Secret")]
    assert [(list(one), "annotations" in one["metadata"]) for one in found] == [(["metadata"], False)] * 3
    assert all("as=Partial" in request.accept and "," not in request.accept for request in relay.to("secrets"))


def test_a_role_without_them_is_no_fault_and_they_alone_are_no_watched_cluster(watch, namespace, plane, tmp_path):
    def watching_with(name, *resources):
        kubeconfig = plane.write_kubeconfig(tmp_path / name, {"token": namespace.account(name, *resources)})
        return watch(kinds=None, kubeconfig=kubeconfig).settled().states

    only_these = watching_with("maps", "configmaps", "endpointslices")
    assert not only_these.is_watching("default")
    without = watching_with("pods", "pods")
    assert without.is_watching("default")
    assert ("configmaps" in str(without.problems()), "configmaps" in str(without.faults())) == (True, False)
    assert "endpointslices" not in str(without.faults())


def test_an_optional_kind_with_a_status_can_be_asked_for_alone():
    route = ApiResource("gateway.networking.k8s.io", "v1", "HTTPRoute", "httproutes", namespaced=True, has_status=True)
    assert KindSelection(Settings(kinds=["httproutes"]), Rules()).choose([route]) == ({route.group_kind: route}, [])
