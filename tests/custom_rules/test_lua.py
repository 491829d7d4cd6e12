"""A script gets what Argo CD would give it, and its result means what it would there."""

import pytest

from tests.custom_rules.support import HEALTHY, verdict, widget
from tests.support.objects import START

pytestmark = pytest.mark.process

INVALID = ("Unknown", "Unknown", "ScriptError", "Lua returned an invalid health status")
EMPTY = ("Unknown", "Unknown", "NoStatus", "")

RESULTS = {
    'return {status = "Healthy"}': ("Healthy", "Healthy", "Healthy", ""),
    'return {status = "Degraded", message = " a\\n%41 "}': ("Degraded", "Degraded", "Degraded", " a\n%41 "),
    'return {Status = "Suspended", MESSAGE = "m", other = {1}}': ("Suspended", "Suspended", "Suspended", "m"),
    'return {status = "Progressing", reason = "Running"}': ("Progressing", "Progressing", "Running", ""),
    'return {status = "Missing", message = "m"}': ("Missing", "Unknown", "Missing", "m"),
    'return 1, {status = "Unknown"}': ("Unknown", "Unknown", "Unknown", ""),
    'return {status = "healthy"}': INVALID,
    'return {status = "Deleted"}': INVALID,
    "return {other = 1}": INVALID,
    "local nothing": EMPTY,
    "return nil": EMPTY,
    "return {}": EMPTY,
    'return {"Healthy"}': EMPTY,
    'return {status = "Healthy", message = 3}': EMPTY,
    'return "Healthy"': (*INVALID[:3], "expect table output from Lua script, not string"),
    "return false": (*INVALID[:3], "expect table output from Lua script, not boolean"),
    'return {status = "Healthy", f = {type}}': (*INVALID[:3], "Lua returned a table that holds a function"),
}

SPEC = {
    "list": [1, None, 3],
    "none": None,
    "map": dict.fromkeys("edcba", 1),
    "huge": 2**70,
    "text": "né",
    "deep": [{"x": [[7]]}],
}
EXPRESSIONS = {
    "obj.kind .. obj.metadata.name": "Kind0w0",
    "#obj.spec.list .. obj.spec.list[2]": "23",
    "obj.spec.none == nil": "true",
    "obj.spec.huge > 1e21": "true",
    "obj.spec.deep[1].x[1][1] .. type(obj.spec.deep[1])": "7table",
    "obj.spec.text": "né",
    "obj.spec.text:sub(1, 2)": "n\ufffd",
    "3 / 1": "3",
    'string.format("%d", 3.5)': "3",
    "next(actionParams)": "nil",
    "table.getn({1, 2}) .. table.maxn({[5] = 1}) .. math.mod(7, 4) .. unpack({9})": "2539",
    'string.gfind("ab", ".")()': "a",
    'require("os").time()': str(int(START) + 30),
    'os.date("%Y-%m-%d %H:%M:%S")': "2026-03-02 09:00:30",
    "os.time({year = 1970, month = 1, day = 2, hour = 0})": "86400",
    '"a\\.b"': "a.b",
    '(function() for i = 1, 2 do goto on ::on:: end return "goto" end)()': "goto",
    '(function() local s = "" for k in pairs(obj.spec.map) do s = s .. k end return s end)()': "abcde",
    '(function() local s = "" for _, v in pairs(obj.spec.list) do s = s .. v end return s end)()': "13",
    "select(2, pcall(error, 'caught', 0))": "caught",
}


def test_results(folder):
    for number, script in enumerate(RESULTS):
        folder.lua(script, f"example.com/Kind{number}")
    found = folder.records(*(widget(f"w{number}", f"Kind{number}") for number in range(len(RESULTS))))
    assert dict(zip(RESULTS, map(verdict, found.values()), strict=True)) == RESULTS


@pytest.mark.parametrize(
    ("script", "hint"),
    [
        ('hs = {status = "Healthy"}', "Is a `return` missing?"),
        ("return {}", "an empty table"),
        ('return {"Healthy"}', "a list"),
        ('return "Healthy"', "must return a table"),
        ('return {status = "Healthy", message = 3}', "`message` must be a string, not a number"),
        ('return {status = "Healthy", message = obj}', "`message` must be a string, not a table"),
        ('return {status = "healthy"}', "Healthy, Progressing, Degraded, Suspended, Unknown, Missing"),
    ],
)
def test_a_wrong_result_is_explained_in_the_details_and_once_in_the_log(folder, caplog, script, hint):
    assert hint in folder.lua(script).records(widget("other"), widget())["w"]["details"]["hint"]
    assert caplog.text.count(hint) == 1


def test_what_a_script_sees(folder, monkeypatch):
    monkeypatch.setenv("TZ", "JST-9")
    for number, expression in enumerate(EXPRESSIONS):
        folder.lua(f'return {{status = "Healthy", message = tostring(({expression}))}}', f"example.com/Kind{number}")
    found = folder.records(*(widget(f"w{n}", f"Kind{n}", spec=SPEC, at=30) for n in range(len(EXPRESSIONS))))
    assert dict(zip(EXPRESSIONS, (record["message"] for record in found.values()), strict=True)) == EXPRESSIONS


@pytest.mark.parametrize("dialect", ["", '-- only 5.1 takes this:\nlocal _ = "\\."\n'], ids=["5.2", "5.1"])
def test_each_object_gets_fresh_globals_and_libraries(folder, dialect):
    script = """
        local seen = tostring(hs) .. tostring(string.mine) .. tostring(("").mine) .. type(table.insert)
        hs, string.mine, table.insert = 1, 1, nil
        return {status = "Healthy", message = seen .. ("").mine}
    """
    found = folder.lua(dialect + script).records(widget("a"), widget("b"))
    assert [record["message"] for record in found.values()] == ["nilnilnilfunction1"] * 2


def test_a_number_too_long_for_lua_becomes_a_float(folder):
    folder.lua('return {status = "Healthy", message = tostring(obj.spec.n)}')
    assert folder.record(spec={"n": 10**30})["message"] == "1e+30"


def test_no_script_runs_for_an_object_that_is_being_deleted_unless_it_is_a_hook(folder):
    leaving = {"deletionTimestamp": "2026-03-02T09:05:00Z"}
    found = folder.lua(HEALTHY).records(
        widget("plain", **leaving),
        widget("hook", finalizers=["argocd.argoproj.io/hook-finalizer"], **leaving),
        widget("gone", type="DELETED"),
    )
    assert verdict(found["plain"]) == ("Progressing", "Progressing", "Terminating", "Pending deletion")
    assert (found["hook"]["status"], found["gone"]["status"]) == ("Healthy", "Deleted")


ERRORS = {
    "\nreturn obj.status.a.b": "health.lua:2: attempt to index field 'a' (a nil value)",
    'error("no phase")': "health.lua:1: no phase",
    'error("bad value " .. value)': "health.lua:1: bad value ...",
    "error(value)": "health.lua:1: the script raised an error",
    "error(value, 0)": "health.lua: the script raised an error",
    "error({value})": "health.lua: the script raised an error",
    'error("attempt to index " .. value)': "health.lua:1: attempt to index ...",
    "assert(false, value)": "health.lua:1: the script raised an error",
    "assert(nil)": "health.lua:1: assertion failed!",
    "require(value)": "health.lua:1: require has only math, os, string and table",
    'os.date("%Q" .. value)': "health.lua: bad argument #1 to 'date' (invalid conversion specifier",
    "return {status = value}": "Lua returned an invalid health status",
}


def test_an_error_names_its_line_and_no_value_of_the_object(folder):
    for number, script in enumerate(ERRORS):
        folder.lua(f"local value = obj.spec.env[1].value {script}", f"example.com/Kind{number}")
    spec = {"env": [{"name": "TOKEN", "value": "hunter2'hunter2'hunter2"}]}
    found = folder.records(*(widget(f"w{number}", f"Kind{number}", spec=spec) for number in range(len(ERRORS))))
    assert {verdict(record)[:3] for record in found.values()} == {("Unknown", "Unknown", "ScriptError")}
    assert dict(zip(ERRORS, (record["message"] for record in found.values()), strict=True)) == ERRORS
