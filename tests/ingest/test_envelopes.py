"""Each sender's envelope gives what a plain watch event does; what is none is rejected with its cause."""

import base64
import json

import pytest

from statusflow.engine.route.intake import Rules
from statusflow.engine.route.trimming import trimmed
from statusflow.ingest.envelopes.decode import MAX_OBJECT_BYTES, decode
from statusflow.ingest.events import Rejected
from tests.support.cases import RECORDINGS, json_lines
from tests.support.objects import Replayed, deployment, event, pod

STORY = [
    e for e in json_lines((RECORDINGS / "stories/recreate-same-name.jsonl").read_text()) if e["type"] != "BOOKMARK"
]
KNATIVE = {"ADDED": "add", "MODIFIED": "update", "DELETED": "delete"}


def cloud_event(type, **fields):
    return {"specversion": "1.0", "id": "1", "source": "test", "type": type, **fields}


def knative(plain):
    return cloud_event(f"dev.knative.apiserver.resource.{KNATIVE[plain['type']]}", kind="Pod", data=plain["object"])


def argo_events(plain):
    body = {"Key": "ml/x", "Obj": plain["object"]} if plain["type"] == "DELETED" else plain["object"]
    payload = json.dumps({"type": KNATIVE[plain["type"]].upper(), "body": body, "oldBody": None})
    return cloud_event("resource", data_base64=base64.b64encode(payload.encode()).decode())


def kubewatch(plain):
    bare = dict(plain["object"])
    names = {"kind": bare.pop("kind"), "apiVersion": bare.pop("apiVersion")}
    operation = KNATIVE[plain["type"]].replace("add", "create")
    return cloud_event("KUBERNETES_TOPOLOGY_CHANGE", data={"operation": operation, "obj": bare, **names})


def in_bytes(encoding):
    return lambda plain: json.dumps(plain).encode(encoding)


def as_fed(plain):
    return trimmed(*decode(json.dumps(plain).encode()), Rules())


@pytest.mark.parametrize(
    "wrap", [knative, argo_events, kubewatch, in_bytes("utf-8-sig"), in_bytes("utf-16"), lambda e: [e]]
)
def test_same_changes_as_plain_events(wrap):
    assert Replayed(map(wrap, STORY)).changes == Replayed(STORY).changes != []


def test_knative_binary_mode():
    headers = {"ce_type": "dev.knative.apiserver.resource.delete", "content-type": "application/json"}
    (found,) = decode(json.dumps(deployment()["object"]).encode(), headers)
    assert (found.type, found.group_kind, found.metadata.name) == ("DELETED", ("apps", "Deployment"), "web")


@pytest.mark.parametrize(
    ("value", "reason", "mention"),
    [
        (b"", "Malformed", "empty"),
        (b"hunter2", "Malformed", "not JSON"),
        (b'{"type": "ADDED", "object": {"kind": "hunter2', "Malformed", "truncated"),
        (b"\xff\xfe\x00", "Malformed", "UTF-8"),
        (json.dumps(pod(of=None, waiting="X?")).encode().replace(b"?", b"\xff"), "Malformed", "UTF-8"),
        (b'"hunter2"', "UnknownForm", "not a watch event"),
        ({"password": "hunter2"}, "UnknownForm", "neither"),
        ({"type": "hunter2", "object": {}}, "InvalidField", "ADDED, MODIFIED or DELETED"),
        ({"type": "ADDED", "object": "hunter2"}, "MissingField", "`object`"),
        ({"type": "ADDED", "object": {"metadata": {"name": "hunter2"}}}, "MissingField", "`kind`"),
        (event("v1", "Pod", ""), "MissingField", "metadata.name"),
        (event("v1", "Pod", "hunter2" * 100), "InvalidField", "longer"),
        (deployment() | {"time": "hunter2"}, "InvalidField", "RFC 3339"),
        (deployment() | {"cluster": 7}, "InvalidField", "`cluster`"),
        (event("meta.k8s.io/v1", "Table", "hunter2"), "NoStatus", "Accept"),
        (cloud_event("dev.knative.apiserver.ref.add", data={}), "NoStatus", "mode: Resource"),
        (cloud_event("resource", data_base64="hunter2!"), "Malformed", "base64"),
        (cloud_event("hunter2"), "UnknownForm", "CloudEvent"),
        ({"event_type": "CREATE", "object": {"id": "hunter2"}}, "MissingField", "`resource`"),
        ({"resource": "containers", "event_type": "CREATE", "object": {"id": "hunter2"}}, "MissingField", "guest_id"),
        (b'{"type": "ADDED", "object": {"spec": ' + b"[" * 200_000, "TooDeep", "nested"),
        (event("v1", "Pod", "big", spec={"x": "x" * MAX_OBJECT_BYTES}), "TooLarge", "16 MiB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_rejection_names_the_cause_and_quotes_nothing(value, reason, mention):
    result = Replayed([value, deployment()])

    (rejected,) = result.rejected
    assert (rejected.reason, mention in rejected.message, "hunter2" in rejected.message) == (reason, True, False)
    assert len(result.changes) == 1


def test_a_bad_item_of_a_list_costs_only_itself():
    items = [deployment("a")["object"], "junk", deployment("b")["object"]]
    found = decode(json.dumps({"apiVersion": "v1", "kind": "List", "items": items}).encode())
    assert [isinstance(item, Rejected) for item in found] == [False, True, False]


def test_a_list_reports_each_root_once_whatever_its_order():
    items = [deployment()["object"], pod(waiting="ErrImagePull")["object"]]
    (change,) = Replayed([{"apiVersion": "v1", "kind": "List", "items": items}]).changes
    assert change["data"]["health"] == "Degraded"


def test_the_event_exporters_form_is_an_event():
    (found,) = decode(b'{"type": "Warning", "involvedObject": {"kind": "Pod"}}')
    assert (found.api_version, found.group_kind) == ("v1", ("", "Event"))


@pytest.mark.parametrize("replicas", [2, 2.0, "2"])
def test_a_number_may_be_written_another_way(replicas):
    (change,) = Replayed([event("apps/v1", "Deployment", "web", spec={"replicas": replicas, "paused": None})]).changes
    assert (change["data"]["reason"], change["data"]["details"]["desired"]) == ("Updating", 2)
