"""What leaves a cluster: all that is read, and nothing else."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from statusflow.diagnosis.registry import fields_of
from statusflow.engine.policy import Policy
from statusflow.engine.route.intake import Intake, Rules
from statusflow.engine.route.router import Receipt
from statusflow.engine.route.trimming import trimmed
from statusflow.ingest.envelopes.decode import decode
from statusflow.ingest.events import WatchEvent
from statusflow.ingest.fields.lenient import Reader
from statusflow.ingest.fields.rule_fields import RuleText
from statusflow.kinds import spec_values
from statusflow.kinds.registry import DECLARED
from statusflow.model.texts import clip
from tests.custom_rules.support import Folder, widget
from tests.diagnosis.story import RULES, Story
from tests.support.cases import SITUATIONS, all_case_events, json_lines, situation_events, story_events
from tests.support.objects import START, Replayed, event
from tests.support.programs import DATA

RECORDED = [one for file in sorted((DATA / "controllers").glob("*.jsonl")) for one in json_lines(file.read_text())]


def sent(plain, loaded=RULES):
    return trimmed(*decode(json.dumps(plain).encode()), loaded)


def facts_of(line, loaded=RULES):
    return Intake(Policy(), loaded).take(*decode(line), Receipt("default", START))


@pytest.mark.slow
def test_every_known_event_gives_the_same_facts_trimmed_as_whole():
    situations = [one for name in SITUATIONS for one in situation_events(name)]
    lines = (json.dumps(one).encode() for one in (*all_case_events(), *situations, *story_events(), *RECORDED))
    events = [(line, item) for line in lines if isinstance(item := decode(line)[0], WatchEvent)]

    different = [item for line, item in events if facts_of(trimmed(item, RULES)) != facts_of(line)]

    assert len(events) > 2000
    assert [(item.group_kind, item.metadata.name) for item in different] == []


@pytest.mark.parametrize("kind", sorted({kind.group_kind for kind in DECLARED if kind.watched}), ids="/".join)
def test_a_kind_declares_each_struct_that_its_spec_and_status_are_read_with(kind, monkeypatch):
    """The known events do not fill every field, so they alone would not show a struct that is missing."""
    plain = event(f"{kind[0]}/v1".lstrip("/"), kind[1], "x", spec={"a": 1}, status={"b": 2})
    used, read = set(), Reader.__call__
    monkeypatch.setattr(Reader, "__call__", lambda self, raw: used.add((bytes(raw), self._struct)) or read(self, raw))
    declaration = RULES.registry.kind(kind)

    (item,) = decode(json.dumps(plain).encode())
    facts_of(json.dumps(plain).encode())
    for facts in {rule.facts for other in DECLARED for rule in other.children if rule.kind == kind and rule.facts}:
        item.metadata.labels = {"component": "predictor"}
        facts.read(item)

    of_all_kinds = ("statusflow.engine.route.root_fields", "statusflow.kinds.kubernetes.conventions")
    reads = declaration.reads | fields_of(kind)
    for raw, declared in ((b'{"a": 1}', reads.spec), (b'{"b": 2}', reads.status)):
        assert {one for part, one in used if part == raw and one.__module__ not in of_all_kinds} <= set(declared)
    assert used or declaration.is_optional


def trees(keys, leaves):
    def grow(inner):
        return st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(keys), inner, max_size=4)

    return st.dictionaries(st.sampled_from(keys), st.recursive(st.sampled_from(leaves), grow, max_leaves=12))


STATUS_KEYS = ["phase", "state", "dbState", "lastState", "error", "message", "ready", "replicas", "readyReplicas"]
STATUS_KEYS += ["conditions", "type", "status", "reason", "observedGeneration", "other"]
CONDITIONS = [[{"type": "Ready", "status": "False", "reason": "Failed"}], [{"type": "DbReady", "status": "False"}]]


@given(trees(STATUS_KEYS, ["Ready", "Failed", "Pending", "True", "", 0, 2, True, None, *CONDITIONS]))
def test_a_kind_that_is_resolver_of_convention_gets_what_the_conventions_read(status):
    plain = widget(status=status, spec={"replicas": 2, "more": 1}, generation=2)
    assert facts_of(sent(plain)) == facts_of(json.dumps(plain).encode())


SPEC_KEYS = ["image", "storageUri", "model", "uri", "name", "resources", "limits", "memory", "env", "other"]
RESOURCES = {"limits": {"memory": "1Gi"}, "requests": {"nvidia.com/gpu": 2}}


@given(trees(SPEC_KEYS, ["app:1", "s3://u:p@b/m?sig=1", "", 3, None, RESOURCES]))
def test_the_values_that_tell_what_changed_are_all_kept(spec):
    assert spec_values.values_in(spec_values.cut(spec)) == spec_values.values_in(spec)


def test_of_an_unknown_kind_nothing_else_is_sent():
    spec = {"dsn": "x", "workers": [{"name": "a", "image": "app:1", "args": ["x"]}, {"name": "b"}], "paused": False}
    status = {"phase": "Ready", "endpoint": "x", "db": {"state": "Up", "user": "x"}, "runs": [{"output": "x"}]}
    plain = widget(spec=spec, status=status, annotations={"note": "x"}, finalizers=["x"], labels={"team": "nlp"})
    plain["object"]["extra"] = "x"

    found = json.loads(sent(plain))["object"]

    assert list(found["metadata"].pop("statusflow.io/digests")["workers[a]"]) == ["args"]
    assert list(found.pop("metadata")) == ["name", "namespace", "uid", "resourceVersion", "creationTimestamp", "labels"]
    assert found == {
        "apiVersion": "example.com/v1",
        "kind": "Widget",
        "spec": {"workers": [{"name": "a", "image": "app:1"}, None], "paused": False},
        "status": {"phase": "Ready", "db": {"state": "Up"}},
    }


TEMPLATE = {"size": 3, "args": ["-v"], "env": [{"name": "A", "value": "b"}], "password": "hunter2"}
RULED = widget(
    spec={"template": TEMPLATE, "other": {"a": 1}, "sparkConf": {"a": "b"}},
    status={"anything": {"at": "all"}},
    annotations={"example.com/mode": "strict", "note": "x"},
)


@pytest.mark.process
@pytest.mark.parametrize(("comment", "more"), [("", {}), ("-- it also reads args", {"args": ["-v"]})])
def test_a_script_gets_the_status_and_what_its_text_names(tmp_path, comment, more):
    message = 'obj.spec.template.size .. obj.metadata.annotations["example.com/mode"]'
    script = f'return {{status = "Healthy", message = {message}}}'
    loaded = Folder(tmp_path / "rules").lua(f"{script} {comment}").load()

    found = json.loads(line := sent(RULED, loaded))["object"]

    assert found["spec"] == {"template": {"size": 3, "env": [{"name": "A"}], "password": "***", **more}}
    assert found["status"] == RULED["object"]["status"]
    assert found["metadata"]["annotations"] == {"example.com/mode": "strict"}
    assert [change["data"]["message"] for change in Replayed([line], rules=loaded).changes] == ["3strict"]


@pytest.mark.parametrize(
    "text",
    ["pairs(obj.spec) pairs(obj.metadata.annotations or {})", "spec.all(k, 1) || metadata.annotations.exists(k, 1)"],
)
def test_a_script_that_loops_over_the_spec_or_the_annotations_gets_all_their_keys(text):
    found = json.loads(sent(RULED, Rules(text_for=lambda kind: RuleText(text, is_complete=True))))["object"]
    assert list(found["spec"]) == ["template", "other"]
    assert found["metadata"]["annotations"] == RULED["object"]["metadata"]["annotations"]


@pytest.mark.process
def test_a_relist_puts_right_what_a_sender_without_the_rule_left_out(tmp_path):
    loaded = Folder(tmp_path / "rules").lua('return {status = obj.spec.other and "Healthy" or "Degraded"}').load()
    plain = widget(spec={"mode": 1, "other": 1})
    lines = [sent(plain), sent(plain, loaded), sent(plain, loaded)]
    assert [change["data"]["health"] for change in Replayed(lines, rules=loaded).changes] == ["Degraded", "Healthy"]


def test_a_plugin_gets_the_whole_spec_but_for_the_private_fields_that_it_does_not_name():
    loaded = Rules(text_for=lambda kind: RuleText("class Spec(Fields): spark_conf: dict", is_complete=False))

    assert json.loads(sent(RULED, loaded))["object"]["spec"] == {
        "template": {"size": 3, "env": [{"name": "A"}], "password": "***"},
        "other": {"a": 1},
        "sparkConf": {"a": "b"},
    }


@pytest.mark.process
def test_a_script_cannot_quote_a_credential_that_another_producer_sent(tmp_path):
    script = 'return {status = "Degraded", message = obj.spec.url .. " " .. obj.spec.password}'
    record = Folder(tmp_path / "rules").lua(script).record(spec={"url": "redis://:hunter2@a", "password": "hunter2"})
    assert record["message"] == "redis://:***@a ***"


def test_a_secret_is_masked_before_a_long_message_is_cut_through_it():
    story = Story()
    failed = story.pod("web", None).fail(message="x" * 175 + " postgresql://app:swordfish-swordfish@db")
    (cause,) = story.record(failed)["causes"]
    assert cause["message"].endswith("postgresql://app:***@db")


def test_only_the_read_columns_of_a_cloudpods_row_are_sent():
    row = {"resource": "containers", "event_type": "CREATE", "object": {"id": "c", "guest_id": "s", "spec": "hunter2"}}
    assert json.loads(sent(row | {"old_object": row["object"]}))["object"] == {"id": "c", "guest_id": "s"}


@pytest.mark.parametrize(
    ("api", "subject", "text"), [("v1", "involvedObject", "message"), ("events.k8s.io/v1", "regarding", "note")]
)
def test_an_event_is_cut_and_says_nothing_of_a_secret(api, subject, text):
    def fed(kind, message):
        metadata = {"name": "e", "uid": "e", "annotations": {"said": message[:7]}}
        whole = {"apiVersion": api, "kind": "Event", "metadata": metadata, subject: {"kind": kind}, text: message}
        return sent({"type": "ADDED", "object": whole})

    assert b"hunter2" not in fed("Secret", "hunter2")
    assert json.loads(fed("Pod", "hunter2"))["object"][text] == "hunter2"
    assert json.loads(fed("Pod", "é" * 5000))["object"][text] == clip("é" * 5000)
