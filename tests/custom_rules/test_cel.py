"""Flux's expressions mean what they do in Flux, and ours fit around them."""

import json

import pytest

from tests.custom_rules.support import blamed, broken_pod, conditions, verdict, widget
from tests.support.objects import owned_by

pytestmark = pytest.mark.process

FLUX = {name: f"spec.{name}" for name in ("inProgress", "failed", "current")}
ALL = FLUX | {name: f"spec.{name}" for name in ("suspended", "succeeded", "reason", "message")}


def holding(*names, **more):
    return {name: name in names for name in ("suspended", "succeeded", *FLUX)} | more


def write(folder, *rules):
    entries = [{"apiVersion": "example.com/v1", "kind": "Widget"} | rule for rule in rules]
    folder.write("rules.yaml", json.dumps({"healthCheckExprs": entries}))
    return folder


def judged(folder, cases):
    """Each case is a rule and an object, under a kind of its own."""
    write(folder, *(rule | {"kind": f"Kind{number}"} for number, (rule, _) in enumerate(cases)))
    found = folder.records(*(widget(f"w{n}", f"Kind{n}", **fields) for n, (_, fields) in enumerate(cases)))
    return list(map(verdict, found.values()))


def test_the_first_true_expression_decides(folder):
    table = [
        (FLUX, holding("inProgress", "failed", "current"), ("Progressing", "Progressing", "InProgress", "")),
        (FLUX, holding("failed", "current"), ("Degraded", "Degraded", "Failed", "")),
        (FLUX, holding("current"), ("Healthy", "Healthy", "Current", "")),
        (FLUX, holding(), ("Progressing", "Progressing", "InProgress", "")),
        (ALL, holding("suspended", "succeeded", "inProgress"), ("Suspended", "Suspended", "Suspended", "")),
        (ALL, holding("succeeded", "inProgress"), ("Healthy", "Succeeded", "Completed", "")),
        (ALL, holding("failed", reason="Quota", message="full"), ("Degraded", "Failed", "Quota", "full")),
        (ALL, holding("current", reason="", message=None), ("Healthy", "Healthy", "Current", "")),
        (ALL, dict.fromkeys(FLUX, False) | {"current": True}, ("Healthy", "Healthy", "Current", "")),
        ({"succeeded": "spec.succeeded"}, holding(), ("Progressing", "Progressing", "Running", "")),
    ]
    assert judged(folder, [(rule, {"spec": spec}) for rule, spec, _ in table]) == [row[2] for row in table]


def test_the_generation_and_a_deletion_come_before_the_expressions(folder):
    behind = {"generation": 3, "status": {"observedGeneration": 2}}
    table = [
        ({}, behind, "GenerationNotObserved"),
        ({}, {"generation": 1, "status": {"observedGeneration": 2}}, "GenerationNotObserved"),
        ({}, {"generation": 2, "status": {"observedGeneration": 2}}, "Current"),
        ({}, {"generation": 3}, "Current"),
        ({"ignoreGeneration": True}, behind, "Current"),
        ({"suspended": True}, behind, "Suspended"),
        ({}, {"deletionTimestamp": "2026-03-02T09:05:00Z"}, "Terminating"),
    ]
    found = judged(folder, [({"current": True} | rule, fields) for rule, fields, _ in table])
    assert [reason for _, _, reason, _ in found] == [row[2] for row in table]


def test_the_functions_that_flux_offers(folder):
    expressions = [
        "status.conditions.filter(c, c.type == 'Ready').all(c, c.status == 'True')",
        "status.conditions.exists_one(c, c.status == 'False') && has(status.conditions) && !has(status.other)",
        "status.?other.orValue(1) == 1 && status.conditions[?9].hasValue() == false",
        "metadata.name.upperAscii().startsWith('W') && kind.matches('^Kind') && apiVersion.split('/')[1] == 'v1'",
        "spec.whole == 2 && spec.whole < 2.5 && spec.part > 0 && spec.none == null",
        "timestamp(metadata.creationTimestamp) + duration('1h') == timestamp('2026-03-02T10:00:00Z')",
        "base64.encode(b'a') == 'YQ=='",
        "sets.contains(spec.list, ['a']) && !sets.contains(spec.list, ['c'])",
        "sets.equivalent(spec.list, ['b', 'a', 'a']) && !sets.equivalent(spec.list, ['a'])",
        "sets.contains(spec.list, [?spec.?other])",
        "sets.intersects(spec.list, ['b', 'c']) && !sets.intersects(spec.list, [1])",
    ]
    spec = {"whole": 2, "part": 0.5, "none": None, "list": ["a", "b"]}
    fields = {"spec": spec, "status": conditions(Ready=True, Synced=False)}
    found = judged(folder, [({"current": expression}, fields) for expression in expressions])
    assert dict(zip(expressions, found, strict=True)) == dict.fromkeys(
        expressions, ("Healthy", "Healthy", "Current", "")
    )


def test_any_top_level_field_is_a_variable_and_the_version_is_ignored(folder):
    event = widget()
    event["object"] |= {"apiVersion": "example.com/v2", "ready": True}
    assert write(folder, {"current": "ready"}).records(event)["w"]["health"] == "Healthy"


def test_a_field_that_is_not_there_yet_is_no_alarm(folder):
    new = widget("new")
    new["object"]["status"] = None
    write(folder, {"failed": "status.conditions[0].status == 'False'", "current": "true"})
    found = folder.records(new, widget("empty"), widget("none", status={"conditions": []}))
    assert list(map(verdict, found.values())) == [
        ("Progressing", "Progressing", "FieldMissing", f"`failed` reads {what}, which the object does not have")
        for what in ("`status`", "`conditions`", "an item")
    ]


def test_has_takes_status_and_spec(folder):
    new = widget("new")
    new["object"]["status"] = None
    texts = """'\\\\' + 'has(spec)' + "\\"has(status)" // it's\n + (has( spec ) ? '!' : '')"""
    write(folder, {"current": "has(status) && status.up", "message": texts})
    found = folder.records(new, widget(spec={"a": 1}, status={"up": True}))
    assert found["new"]["reason"] == "InProgress"
    assert verdict(found["w"]) == ("Healthy", "Healthy", "Current", '\\has(spec)"has(status)!')


def test_an_error_names_the_expression_and_no_value_of_the_object(folder):
    errors = ["spec.token > 1", "int(spec.token) == 1", "spec.token", "spec.token.x", "1 / spec.zero == 1"]
    errors += ["timestamp(spec.token) > timestamp(0)", "'a'.matches(spec.token + '(')", "dyn(spec.?token)"]
    fields = {"spec": {"token": "hunter2", "zero": 0}}
    *failed, absent = judged(folder, [({"current": text}, fields) for text in [*errors, "spec[spec.token]"]])
    assert {found[:3] for found in failed} == {("Unknown", "Unknown", "ScriptError")}
    assert all(message.startswith("`current` ") and "hunter2" not in message for *_, message in (*failed, absent))


def test_a_label_makes_a_pod_belong_to_the_root(folder):
    write(folder, {"current": "true", "podLabel": "example.com/widget"})
    pod = broken_pod(labels={"example.com/widget": "w"}, ownerReferences=owned_by("apps/v1", "StatefulSet", "s"))
    found = folder.records(pod, widget(), widget("other"))
    assert (found["w"]["health"], blamed(found["w"])) == ("Degraded", [("broken", "ImagePullBackOff")])
    assert found["other"]["health"] == "Healthy"


def test_a_label_alone_lends_pods_to_a_lua_rule(folder):
    write(folder.lua('return {status = "Progressing", message = "from Lua"}'), {"podLabel": "widget"})
    record = folder.records(widget(), broken_pod(labels={"widget": "w"}))["w"]
    assert (record["message"], blamed(record)) == ("from Lua", [("broken", "ImagePullBackOff")])
