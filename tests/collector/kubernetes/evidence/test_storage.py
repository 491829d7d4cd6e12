"""What is said of a claim that does not bind, or does not exist."""

import pytest

from statusflow.collector.kubernetes.evidence.nearest_volume import Storage, difference
from statusflow.collector.kubernetes.evidence.storage_quotas import Quota, tightest
from statusflow.ingest.fields.lenient import Reader
from tests.collector.kubernetes.evidence.support import evidence, quick
from tests.support.cluster.namespace import pod_spec

ASKED = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "5Gi"}}}
OFFERED = {"accessModes": ["ReadWriteOnce"], "capacity": {"storage": "5Gi"}}
SMALL = {"capacity": {"storage": "1Gi"}}


def volume(name="a", phase="Available", **spec):
    return {"metadata": {"name": name}, "spec": OFFERED | spec, "status": {"phase": phase}}


def bound(namespace, name="other", phase="Bound", **spec):
    return volume(phase=phase, claimRef={"namespace": namespace, "name": name, "uid": "earlier"}, **spec)


@pytest.mark.parametrize(
    ("claim", "volumes", "words"),
    [
        ({}, [], "The cluster has no PersistentVolume."),
        ({}, [volume(**SMALL), volume("b")], ""),
        ({}, [bound("ml", **SMALL)], ""),
        ({}, [volume(claimRef={"namespace": "ml", "name": "data"})], ""),
        ({}, [bound("web"), volume("b", **SMALL)], "b, has a capacity of 1Gi, and the claim asks for 5Gi."),
        ({"storageClassName": "ssd"}, [volume()], "has no storage class, and the claim asks for ssd."),
        ({"accessModes": ["ReadWriteMany"]}, [volume()], "mode ReadWriteOnce, and the claim asks for ReadWriteMany."),
        ({"volumeMode": "Block"}, [volume(**SMALL)], "it also has the volume mode Filesystem, and the claim asks for"),
        ({"selector": {"matchLabels": {"disk": "ssd"}}}, [volume()], "do not match the claim's selector disk=ssd."),
        ({"selector": {"matchExpressions": [{"key": "old", "operator": "DoesNotExist"}]}}, [volume()], ""),
        ({}, [bound("ml")], "is already bound to the claim other."),
        ({}, [bound("web")], "is already bound to a claim in another namespace."),
        ({}, [bound("ml", "data", "Released")], "is Released"),
        ({"volumeName": "b"}, [volume()], "The claim names the PersistentVolume b, which does not exist."),
        ({"volumeName": "b"}, [volume(), volume("b", **SMALL)], "that the claim names, b, has a capacity of 1Gi"),
    ],
)
def test_the_nearest_volume(claim, volumes, words):
    read = Reader(Storage).convert
    claim = read({"metadata": {"namespace": "ml", "name": "data", "uid": "new"}, "spec": ASKED | claim})

    said = difference(claim, list(map(read, volumes)))
    assert words in said if words else not said


def test_the_quota_with_the_least_room_is_described():
    def quota(name, hard, used):
        return Reader(Quota).convert({"metadata": {"name": name}, "status": {"hard": hard, "used": used}})

    cpu = quota("cpu", {"requests.cpu": "1"}, {"requests.cpu": "1"})
    roomy = quota("roomy", {"requests.storage": "10Gi"}, {"requests.storage": "512Mi"})
    of_ssd = "ssd.storageclass.storage.k8s.io/persistentvolumeclaims"
    full = quota("full", {of_ssd: "2"}, {of_ssd: "2"})

    assert tightest([cpu]) is None
    assert tightest([cpu, roomy]).message == "The ResourceQuota roomy allows 10Gi of storage, with 9728Mi left."
    assert tightest([roomy, full]).message == "The ResourceQuota full allows 2 claims in the class ssd, with none left."


def test_a_claim_is_compared_once_it_is_said_to_find_no_volume(watch, namespace, plane, relay):
    own_class, path = {"storageClassName": namespace.name}, "/api/v1/persistentvolumes"
    plane.create(path, volume(namespace.name, hostPath={"path": "/data"}, **SMALL, **own_class))
    claims = [namespace.create("persistentvolumeclaims", name, spec=ASKED | own_class) for name in ("data", "new")]
    watcher = watch(kinds=["pvc", "events"], tuning=quick(storage_interval=0.2, volumes_cached=0.1)).settled()
    assert not relay.to("persistentvolumes")

    namespace.event("e", claims[0]["metadata"], "FailedBinding", "Normal", kind="PersistentVolumeClaim")
    watcher.wait_until(lambda: len(relay.to("persistentvolumes")) > 1)
    plane.patch(f"{path}/{namespace.name}", {"spec": OFFERED})
    watcher.wait_until(lambda: len(evidence(watcher)["data"]) == 2)
    plane.delete(f"{path}/{namespace.name}")

    said = f"The nearest PersistentVolume, {namespace.name}, has a capacity of 1Gi, and the claim asks for 5Gi."
    assert {name: [one.message for one in sent] for name, sent in evidence(watcher).items()} == {"data": [said, ""]}


def test_a_storage_quota_is_named_when_the_scheduler_misses_a_claim(watch, namespace):
    namespace.create("resourcequotas", "disk", spec={"hard": {"requests.storage": "1Gi"}})
    volumes = [{"name": "data", "persistentVolumeClaim": {"claimName": "absent"}}]
    namespace.create("pods", "db", spec=pod_spec() | {"volumes": volumes})

    watcher = watch(kinds=["pods"], tuning=quick())
    [found] = evidence(watcher.wait_until(lambda: evidence(watcher)))["db"]

    # No controller counts the quota's use here, so nothing is said of what is left.
    assert (found.name, found.message) == ("disk", "The ResourceQuota disk allows 1Gi of storage.")
