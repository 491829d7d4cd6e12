"""Which root an object explains, as its owner and labels change; and where it is kept."""

import json

import pytest

from statusflow.engine.state import keys
from statusflow.engine.state.objects import Objects
from tests.support.objects import Clocked, Replayed, deployment, event, owned_by, pod
from tests.support.stages import route

KUSCIA = "kuscia.secretflow"
JOB_SET_POD = {
    "of": None,
    "ownerReferences": owned_by("batch/v1", "Job", "train-0"),
    "labels": {"jobset.sigs.k8s.io/jobset-name": "train"},
}


def told(events, name):
    changes = (change["data"] for change in Replayed(events).changes)
    return [data["health"] for data in changes if data["resource"]["name"] == name]


def controlled(kind, name="db"):
    return {"of": None, "ownerReferences": owned_by("apps/v1", kind, name)}


def stateful_set(name="db", **more):
    status = {"observedGeneration": 1, "readyReplicas": 1}
    return event("apps/v1", "StatefulSet", name, spec={"replicas": 1}, status=status, **more)


def service():
    return event("serving.kserve.io/v1beta1", "InferenceService", "web", status={"conditions": []})


def group():
    return event(f"{KUSCIA}/v1alpha1", "TaskResourceGroup", "web", namespace="", status={"phase": "Reserved"})


@pytest.mark.parametrize(
    ("root", "belonging"),
    [
        (deployment, {}),
        (lambda: stateful_set("web"), controlled("StatefulSet", "web")),
        (service, {"of": None, "labels": {"serving.kserve.io/inferenceservice": "web"}}),
        (group, {"of": None, "labels": {f"{KUSCIA}/task-resource-group-uid": "uid-web"}}),
    ],
    ids=["by a guess", "by its controller", "by a label", "by a label, in another shard"],
)
def test_a_pod_that_is_released_leaves_its_root_at_once(root, belonging):
    events = [root(), pod(waiting="CrashLoopBackOff", **belonging), pod(waiting="CrashLoopBackOff", of=None)]
    assert told(events, "web") == ["Healthy", "Degraded", "Healthy"]
    assert told([*events, pod(of=None, type="DELETED")], "web-1")[-2:] == ["Degraded", "Deleted"]


def test_a_pod_that_changes_hands_takes_its_trouble_along():
    events = [deployment(), stateful_set(), pod(waiting="ErrImagePull")]
    events.append(pod(waiting="ErrImagePull", **controlled("StatefulSet")))
    assert (told(events, "web"), told(events, "db")) == (["Healthy", "Degraded", "Healthy"], ["Healthy", "Degraded"])


def test_an_adopted_root_is_deleted_and_returns_if_it_is_released():
    events = [pod(of=None), pod(), pod(of=None), pod(), pod(type="DELETED")]
    assert told(events, "web-1") == ["Healthy", "Deleted", "Healthy", "Deleted"]
    assert [change["data"]["sequence"] for change in Replayed(events).changes] == [1, 2, 3, 4]

    orphan = event("apps/v1", "ReplicaSet", "web-abc")
    adopted = event("apps/v1", "ReplicaSet", "web-abc", ownerReferences=owned_by("apps/v1", "Deployment", "web"))
    assert told([orphan, adopted], "web-abc") == ["Healthy", "Deleted"]


def test_an_adopted_pods_record_expires_while_the_pod_lives_on():
    engine = Clocked()
    engine.at(0, deployment(), pod(of=None), pod())
    engine.at(100)
    assert ([record.resource.name for record in engine.current.values()], engine.names) == (["web"], ["web", "web-1"])


def test_a_pod_is_one_fact_and_one_row_whatever_it_names():
    engine = Clocked()
    engine.at(0, pod(**JOB_SET_POD))
    assert len(route(json.dumps(pod(**JOB_SET_POD)).encode())) == 1
    assert list(engine.partition) == ["o:default/ml:/Pod/ml/web-1:uid-web-1"]


@pytest.mark.parametrize(
    "root",
    [
        stateful_set("db", ownerReferences=owned_by("example.com/v1", "Database", "db")),
        event("apps/v1", "ReplicaSet", "db"),
        event("example.com/v1", "Thing", "db", status={"conditions": [{"type": "Ready", "status": "True"}]}),
    ],
    ids=lambda root: root["object"]["kind"],
)
def test_in_a_list_a_root_is_judged_after_its_pods(root):
    owner = owned_by(root["object"]["apiVersion"], root["object"]["kind"], "db")
    items = [root["object"], pod(waiting="ErrImagePull", of=None, ownerReferences=owner)["object"]]
    assert told([{"apiVersion": "v1", "kind": "List", "items": items}], "db") == ["Degraded"]


def row_of(resource, **columns):
    return {"resource": resource, "event_type": "UPDATE", "object": columns}


@pytest.mark.parametrize(
    ("one", "shards"),
    [
        (pod(), ["default/ml"]),
        (event("v1", "Namespace", "ml", namespace=""), ["default/ml"]),
        (event("v1", "Node", "gpu-7", namespace=""), ["default///Node/gpu-7", "default/*"]),
        (event("example.com/v1", "Thing", "a", namespace=""), ["default//example.com/Thing/a"]),
        (group(), [f"default//{KUSCIA}/TaskResourceGroup/uid-web"]),
        (
            pod(labels={f"{KUSCIA}/task-resource-group-uid": "uid-web"}),
            ["default/ml", f"default//{KUSCIA}/TaskResourceGroup/uid-web"],
        ),
        (row_of("llms", id="l", cmp_id="s"), ["default//cloudpods.org"]),
        (row_of("containers", id="c", guest_id="s"), ["default//cloudpods.org"]),
    ],
)
def test_shards(one, shards):
    assert [shard for shard, _ in route(json.dumps(one).encode())] == shards


def test_a_node_is_no_child_of_itself_or_of_a_pod_on_it():
    placed, engine = pod(of=None), Clocked()
    placed["object"]["spec"]["nodeName"] = "gpu-7"
    engine.at(0, event("v1", "Node", "gpu-7", namespace=""), placed)
    objects = engine.partition.objects
    assert [[child.kind for child in objects.children(row)] for row in objects if row.fact.root] == [[], ["Pod"]]


def test_replacing_a_pod_does_not_walk_its_siblings(monkeypatch):
    engine = Clocked()
    engine.at(0, deployment(), *(pod(f"web-{n}") for n in range(20)))
    monkeypatch.setattr(Objects, "dependents", lambda self, row: {"Pod": []}[keys.path_of(row.fact.address)[1]])

    engine.at(1, pod("web-3", type="DELETED"))
    (change,) = engine.at(2, pod("web-3", uid="second", waiting="ErrImagePull"))

    assert change["health"] == "Degraded"


def test_a_pod_and_its_node_and_claim_are_found_from_each_other():
    node = event("v1", "Node", "gpu-7", namespace="", status={"conditions": [{"type": "Ready", "status": "False"}]})
    placed = pod()
    placed["object"]["spec"] |= {"nodeName": "gpu-7", "volumes": [{}, {"persistentVolumeClaim": {"claimName": "data"}}]}
    engine = Clocked()
    engine.at(0, node, event("v1", "PersistentVolumeClaim", "data"), deployment(), placed)
    engine.at(10_000)

    objects = engine.partition.objects
    found = objects.at(keys.address("default", ("", "Pod"), "ml", "web-1", ""))
    copy, claim = map(objects.at, sorted(found.fact.uses, key=keys.is_shared, reverse=True))
    assert ("unready node" in copy.fact.own_facts.parts, claim.fact.root.resource.name) == (True, "data")
    assert set(objects.users_of(copy.fact.address)) == set(objects.users_of(claim.fact.address)) == {found}
    assert [record.resource.kind for record in engine.current.values()].count("Node") == 1

    engine.at(10_001, event("v1", "Node", "gpu-7", namespace="", type="DELETED"))
    engine.at(10_101)
    assert "gpu-7" not in engine.names


def test_a_pods_event_tells_a_root_that_its_deleted_owner_has_expired():
    def owner(**more):
        return event("example.com/v1", "Thing", "top", labels={"team": "a"}, **more)

    def labels():
        return [record.resource.labels for record in engine.current.values() if record.resource.name == "db"]

    engine, part = Clocked(labels=("team",)), stateful_set(ownerReferences=owned_by("example.com/v1", "Thing", "top"))
    engine.at(0, owner(), part, pod("db-0", **controlled("StatefulSet")), owner(type="DELETED"))
    assert labels() == [{"team": "a"}]
    engine.at(1000), engine.at(2000)
    engine.at(2001, pod("db-1", **controlled("StatefulSet")))
    assert labels() == [{}]
