"""Which files are rules, which rule a kind gets, and what that makes of its objects."""

import json
import shutil

import pytest

from statusflow import custom_rules
from statusflow.errors import UsageError
from tests.custom_rules.support import HEALTHY, blamed, broken_pod, records, widget
from tests.support.objects import Replayed, deployment, event, owned_by, pod

ENTRY = {"apiVersion": "example.com/v1", "kind": "Widget", "current": "true"}


def says(word):
    return f'return {{status = "Healthy", message = "{word}"}}'


def config_map(keys=None, customizations=None):
    data = {f"resource.customizations.health.{key}": script for key, script in (keys or {}).items()}
    if customizations:
        data["resource.customizations"] = json.dumps({k: {"health.lua": v} for k, v in customizations.items()})
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "argocd-cm"}, "data": data | {"url": "x"}}


def chosen(folder, *kinds):
    table = folder.load().kinds
    return [rule and rule.script.decode() for rule in map(table.rule_for, kinds)]


@pytest.mark.parametrize(
    "document",
    [
        [ENTRY],
        ENTRY,
        {"healthCheckExprs": [ENTRY]},
        {"kind": "Kustomization", "spec": {"path": ".", "healthCheckExprs": [ENTRY]}},
        {"kind": "List", "items": [{"kind": "HelmRelease", "spec": {"healthCheckExprs": [ENTRY]}}] * 2},
        [ENTRY | {"apiVersion": "*.com/v1"}],
        [{"apiVersion": "example.com/v1", "current": "true"}],
        config_map({"example.com_Widget": HEALTHY}),
        config_map({"all": HEALTHY}),
        config_map(customizations={"example.com/Widget": HEALTHY}),
        config_map(customizations={"*.com/W*": HEALTHY}),
        config_map(customizations={"example.com/{Gadget,Widget}": HEALTHY}),
        config_map(customizations={"{a.io/Gadget,example.com/Widget}": HEALTHY}),
    ],
)
def test_each_form_is_recognised(folder, document):
    file = folder.write("some.yaml", f"kind: Namespace\n---\n{json.dumps(document)}\n---\n")
    for path in (file, folder.path):
        loaded = custom_rules.load([str(path)])
        assert loaded.covers(("example.com", "Widget"))
        assert not loaded.covers(("", "Widget"))


@pytest.mark.process
def test_yaml_anchors_merge_and_other_encodings_are_read(folder):
    text = (
        "- &base {apiVersion: example.com/v1, kind: Widget, current: 'false'}\r\n- {<<: *base, kind: B, current: true}"
    )
    folder.write("rules.yml", text.encode("utf-16"))
    found = folder.records(widget(), widget("b", "B"))
    assert [record["health"] for record in found.values()] == ["Progressing", "Healthy"]


@pytest.mark.parametrize("named", ["", "resource_customizations"])
def test_argos_folder_is_read_without_its_tests_and_actions(folder, named):
    top = "resource_customizations"
    folder.lua(HEALTHY, f"{top}/example.com/Widget").lua(HEALTHY, f"{top}/Service")
    for name in ("health_test.yaml", "testdata/a.yaml", "more/b.yaml", "actions/restart/action.lua"):
        folder.write(f"{top}/example.com/Widget/{name}", "{ not: [read")
    found = custom_rules.find([str(folder.path / named)])
    assert ([rule.key for rule in found.rules], found.mistakes) == (["Service", "example.com/Widget"], [])


@pytest.mark.parametrize("named", ["example.com/Widget", "example.com/Widget/health.lua"])
def test_one_script_can_be_named(folder, named):
    folder.lua(HEALTHY)
    assert [rule.key for rule in custom_rules.find([str(folder.path / named)]).rules] == ["example.com/Widget"]


@pytest.mark.parametrize(
    ("top", "kind", "key"),
    [
        ("example.com", "Widget", "example.com/Widget"),
        ("serving.knative.dev", "Service", "serving.knative.dev/Service"),
        ("_.example.com", "_", "_.example.com/_"),
        ("batch", "CronJob", "batch/CronJob"),
        ("apps", "Service", "Service"),
        ("rules.d", "Service", "Service"),
    ],
)
def test_a_groups_folder_can_be_named(folder, monkeypatch, top, kind, key):
    monkeypatch.chdir(folder.lua(HEALTHY, f"{top}/{kind}").path / top)
    for path in (str(folder.path / top), ".", f"{kind}/.."):
        found = custom_rules.find([path])
        assert ([rule.key for rule in found.rules], found.mistakes, found.notes) == ([key], [], [])


@pytest.mark.parametrize(
    ("rule", "meant"),
    [
        (config_map({"a.io.Widget": HEALTHY}), "health.a.io_Widget`"),
        (config_map({"Widget.a.io": HEALTHY}), "health.a.io_Widget`"),
        (config_map({"Widget_a.io": HEALTHY}), "health.a.io_Widget`"),
        (config_map({"a.io_widget": HEALTHY}), "health.a.io_Widget`"),
        (config_map({"core_Service": HEALTHY}), "health.Service`"),
        (config_map(customizations={"a.io/v1/Widget": HEALTHY}), "`a.io/Widget`"),
        (config_map(customizations={"a.io_Widget": HEALTHY}), "`a.io/Widget`"),
        (config_map(customizations={"*.io/widget": HEALTHY}), "`*.io/Widget`"),
        ([ENTRY | {"kind": "widget"}], "`kind: Widget`"),
        ([ENTRY | {"kind": "widget", "current": "", "podLabel": "a"}], "`kind: Widget`"),
        ([ENTRY | {"apiVersion": "v1"}], "`apiVersion: <group>/<version>`"),
        ([ENTRY | {"apiVersion": "A.io/v1"}], "`apiVersion: a.io/<version>`"),
        ("a.io/widget", "`a.io/Widget/health.lua`"),
        ("a.io_Widget", "`a.io/Widget/health.lua`"),
        ("a.io/v1/Widget", "`<group>/Widget/health.lua`"),
        ("Widget", "`<group>/Widget/health.lua`"),
    ],
)
def test_a_rule_that_can_never_match_is_a_mistake(folder, rule, meant):
    if isinstance(rule, str):
        folder.lua(HEALTHY, rule)
    else:
        folder.write("rules.yaml", json.dumps(rule))
    (mistake,) = custom_rules.find([str(folder.path)]).mistakes
    assert meant in mistake.text.partition("Did you mean")[2]


def test_a_kind_that_really_is_in_lower_case_can_have_a_rule(folder):
    folder.lua(HEALTHY, "acid.zalan.do/postgresql").write("cel.yaml", json.dumps([ENTRY | {"kind": "widget*"}]))
    assert all(chosen(folder, ("acid.zalan.do", "postgresql"), ("example.com", "widget")))


def test_a_misplaced_script_does_not_stop_argos_folder(folder):
    found = custom_rules.find([str(folder.lua(HEALTHY, "resource_customizations/a.io").path)])
    assert (found.mistakes, ["would never match" in note.text for note in found.notes]) == ([], [True])


def test_a_group_without_a_dot_is_pointed_out(folder):
    (note,) = custom_rules.find([str(folder.lua(HEALTHY, "mine/Widget").path)]).notes
    assert note.text.startswith("`mine` is taken for the group of Widget")


def test_a_mounted_config_map_is_read_once(folder):
    folder.lua(HEALTHY, "..2026_03_02/example.com/Widget")
    (folder.path / "..data").symlink_to("..2026_03_02")
    (folder.path / "example.com").symlink_to("..data/example.com")
    (folder.path / "loop").symlink_to(".")
    assert [rule.key for rule in custom_rules.find([str(folder.path)]).rules] == ["example.com/Widget"]


def test_argos_order_of_precedence(folder):
    keys = {"a.io_Key": says("key"), "Service": says("core key")}
    yaml = {"a.io/Key": says("lost"), "a.io/Yaml": says("yaml"), "a.*": says("first"), "a.io/*": says("second")}
    folder.write("cm.yaml", json.dumps(config_map(keys, yaml)))
    for key in ("a.io/Key", "a.io/Folder", "x.b.io/Folder", "_.b.io/_", "x.b.io/_", "Node"):
        folder.lua(says(key), key)
    expected = {
        ("a.io", "Key"): "key",
        ("", "Service"): "core key",
        ("a.io", "Yaml"): "yaml",
        ("a.io", "Folder"): "first",
        ("x.b.io", "Folder"): "x.b.io/Folder",
        ("x.b.io", "Other"): "_.b.io/_",
        ("x.y.b.io", "Other"): "_.b.io/_",
        ("", "Node"): "Node",
    }
    assert chosen(folder, *expected, ("b.io", "Other")) == [*map(says, expected.values()), None]


def test_a_cel_rule_without_a_kind_keeps_to_its_group(folder):
    folder.write("cel.yaml", json.dumps([{"apiVersion": "v1", "current": "true"}]))
    assert list(map(bool, chosen(folder, ("", "Service"), ("apps", "Deployment")))) == [True, False]


@pytest.mark.process
def test_an_item_of_a_list_knows_its_kind(folder):
    folder.lua('return {status = "Healthy", message = obj.apiVersion .. obj.kind}')
    folder.write("cel.yaml", json.dumps([ENTRY | {"kind": "B", "message": "apiVersion + kind"}]))
    lists = [
        {"apiVersion": "example.com/v1", "kind": f"{kind}List", "items": [{"metadata": {"name": kind}}]}
        for kind in ("Widget", "B")
    ]
    messages = [record["message"] for record in folder.records(*lists).values()]
    assert messages == ["example.com/v1Widget", "example.com/v1B"]


@pytest.mark.process
def test_cel_wins_over_lua(folder):
    folder.lua(says("Lua")).write("cel.yaml", json.dumps([ENTRY]))
    assert folder.record()["reason"] == "Current"


@pytest.mark.process
def test_a_rule_wins_over_built_in_and_shipped_ones(folder):
    folder.lua(says("mine"), "_/_")
    kinds = [("serving.kserve.io/v1beta1", "InferenceService"), ("ray.io/v1", "RayJob"), ("apps/v1", "Deployment")]
    found = folder.records(*(event(version, kind, kind) for version, kind in kinds))
    assert [record["message"] for record in found.values()] == ["mine"] * 3


@pytest.mark.process
def test_a_secret_is_never_judged(folder):
    folder.lua(says("x"), "Secret").lua(says("x"), "_")
    folder.write("cm.yaml", json.dumps(config_map(customizations={"*": says("x")})))
    assert list(folder.records(event("v1", "Secret", "secret"), event("v1", "ConfigMap", "plain"))) == ["plain"]
    assert not folder.load().covers(("", "Secret"))


def test_a_wildcard_leaves_cloudpods_rows_alone(folder):
    llm = {"resource": "llms", "event_type": "CREATE", "object": {"id": "1", "name": "llm", "status": "running"}}
    assert folder.lua(says("x"), "_/_").records(llm) == records([llm], custom_rules.load([])) != {}


@pytest.mark.process
def test_a_pod_with_a_rule_is_a_root_and_still_explains_its_owner(folder):
    found = folder.lua(says("mine"), "Pod").records(deployment(), pod(waiting="ErrImagePull"))
    assert found["web-1"]["message"] == "mine"
    assert blamed(found["web"]) == blamed(found["web-1"]) == [("web-1", "ErrImagePull")]


@pytest.mark.process
def test_what_a_platform_owns_is_a_root_once_it_has_a_rule(folder):
    owned = widget(ownerReferences=owned_by("kubeflow.org/v1", "PyTorchJob", "job"))
    assert records([owned], custom_rules.load([])) == {}
    record = folder.lua(HEALTHY).records(owned, broken_pod())["w"]
    assert (record["health"], blamed(record)) == ("Degraded", [("broken", "ImagePullBackOff")])


@pytest.mark.process
def test_an_object_with_a_rule_needs_no_uid_or_name(folder):
    def bare(**metadata):
        return {"apiVersion": "example.com/v1", "kind": "Widget", "metadata": metadata}

    found = folder.lua(HEALTHY).records(bare(name="a"), bare(name="a"), bare(name="b"), bare())
    assert [(name, record["sequence"]) for name, record in found.items()] == [("a", 1), ("b", 1), ("unnamed", 1)]
    assert len({record["resource"]["uid"] for record in found.values()}) == 3
    assert Replayed([bare(name="a")], rules=custom_rules.load([])).rejected


def test_the_fingerprint_follows_the_content_alone(folder, tmp_path):
    def fingerprint(*paths):
        return custom_rules.load(list(map(str, paths))).registry.fingerprint

    cel = folder.lua(HEALTHY).write("cel.yaml", json.dumps([ENTRY | {"kind": "B"}]))
    script = folder.path / "example.com/Widget/health.lua"
    seen = [fingerprint(folder.path)]
    assert fingerprint(shutil.copytree(folder.path, tmp_path / "elsewhere")) == fingerprint(script, cel) == seen[0]
    for change in ({"current": "false"}, {"podLabel": "x"}, {"ignoreGeneration": True}, {"kind": "C"}):
        cel.write_text(json.dumps([ENTRY | {"kind": "B"} | change]))
        seen.append(fingerprint(folder.path))
    script.write_text(says("changed"))
    assert len({*seen, fingerprint(folder.path), fingerprint()}) == 7


def test_a_folder_may_be_empty_but_a_path_must_exist(folder):
    assert folder.load().judge is None
    with pytest.raises(UsageError, match="no such file or folder"):
        custom_rules.load([str(folder.path / "typo")])
