"""Whatever a script does, it costs only its own roots."""

import json
import subprocess
import time
from collections import Counter

import psutil
import pytest

from statusflow.custom_rules import budget
from statusflow.errors import StatusflowError
from tests.custom_rules.support import HEALTHY, MISBEHAVING, records, verdict, widget
from tests.support.objects import deployment
from tests.support.programs import STATUSFLOW, environment, wait_for

MORE = {
    "CaughtLoop": ("while true do pcall(function() while true do end end) end", "ran too long"),
    "LoopInHandler": ("xpcall(error, function() while true do end end)", "ran too long"),
    "OneBigString": ('local s = string.rep("x", 2^30)', "too much memory"),
    "Recursion": ("local function f() return 1 + f() end f()", ""),
    "Require": ('require("io")', "require has only"),
}
ALL = MISBEHAVING | MORE


@pytest.mark.process
@pytest.mark.parametrize("name", ALL)
def test_a_misbehaving_script_fails_only_its_own_root(folder, name, monkeypatch):
    # On a busy machine one overrun may take long enough to pause the rule.
    monkeypatch.setattr("statusflow.custom_rules.budget.PAUSED_FROM", float("inf"))
    script, message = ALL[name]
    folder.lua(f"if obj.spec.bad then {script} end {HEALTHY}").lua(HEALTHY, "example.com/Other")
    found = folder.records(
        widget("before"), widget("bad", spec={"bad": True}), widget("after"), widget("other", "Other"), deployment()
    )
    bad = found.pop("bad")
    assert verdict(bad)[:3] == ("Unknown", "Unknown", "ScriptError")
    assert message in bad["message"]
    assert [record["health"] for record in found.values()] == ["Healthy"] * 4


@pytest.mark.process
def test_the_whole_of_what_a_script_can_reach(folder):
    folder.lua("""
        local function names(t)
          local all = {}
          for name in pairs(t) do all[#all + 1] = name end
          return table.concat(all, " ")
        end
        return {status = "Healthy", message = names(_G) .. "|" .. names(os) .. "|" .. tostring(getmetatable(""))}
    """)
    assert folder.record()["message"].split("|") == [
        "_G _VERSION actionParams assert collectgarbage error getmetatable ipairs math next obj os pairs pcall print "
        "rawequal rawget rawset require select setmetatable string table tonumber tostring type unpack xpcall",
        "date difftime time",
        "false",
    ]


@pytest.mark.process
def test_a_large_object_does_not_count_against_the_script(folder):
    folder.lua('return {status = "Healthy", message = tostring(#obj.spec.items)}')
    assert folder.record(spec={"items": [{"n": n} for n in range(400_000)]})["message"] == "400000"


@pytest.mark.process
@pytest.mark.parametrize("slowdown", [1, 10], ids=["as it is", "on a busy machine"])
def test_a_slow_cel_expression_fails_only_its_own_root(folder, monkeypatch, slowdown):
    monkeypatch.setattr("statusflow.custom_rules.scripts.monotonic", lambda: time.monotonic() * slowdown)
    slow = "spec.text.replace('a', spec.text).matches('(a|aa){1,500}b')"
    rule = {"apiVersion": "example.com/v1", "kind": "Widget", "current": f"!{slow}"}
    folder.write("rule.yaml", json.dumps([rule]))
    found = folder.records(widget("bad", spec={"text": "a" * 60_000}), widget("good", spec={"text": "a"}))
    assert (found["bad"]["reason"], found["good"]["health"]) == ("ScriptError", "Healthy")


@pytest.mark.process
def test_a_script_that_always_times_out_is_paused_and_other_kinds_go_on(folder):
    folder.lua(MISBEHAVING["Pattern"][0]).lua(HEALTHY, "example.com/Other")
    found = folder.records(*(widget(f"{kind}{n}", kind) for n in range(300) for kind in ("Widget", "Other")))
    told = Counter((record["reason"], record["message"]) for record in found.values())
    assert told.pop(("Healthy", "")) == 300
    assert {reason for reason, _ in told} == {"ScriptError"}
    assert 1 <= told["ScriptError", "The rule ran too long"] <= 60


def test_overruns_take_a_bounded_share_of_the_time():
    account, now, lost, seen = budget.Budget(), 0.0, 0.0, []
    while now < 3600:
        seen.append(limits := account.limits(now))
        cost = limits.seconds if limits else 0
        account.charge(now, cost)
        lost, now = lost + cost, now + cost + 0.01
    assert seen[:2] == [budget.FULL, budget.SHORT]
    assert None in seen
    assert lost <= 3600 * budget.SHARE + budget.PAUSED_FROM + 1
    assert account.limits(now + 60) == budget.FULL


def children_of(process):
    return [child for child in process.children() if "statusflow.custom_rules.child" in child.cmdline()]


@pytest.mark.process
def test_a_child_that_is_killed_from_outside_costs_no_verdict(folder):
    earlier = set(children_of(psutil.Process()))
    loaded = folder.lua(HEALTHY).load()
    assert set(children_of(psutil.Process())) <= earlier, "it starts with the first object"
    records([widget()], loaded)
    (child,) = set(children_of(psutil.Process())) - earlier
    child.kill()
    assert records([widget()], loaded)["w"]["health"] == "Healthy"


@pytest.mark.process
def test_a_child_that_cannot_start_stops_the_work_and_blames_no_root(folder, monkeypatch):
    monkeypatch.setattr("sys.executable", str(folder.path / "no-python"))
    with pytest.raises(StatusflowError, match="cannot start the process that runs rules"):
        folder.lua(HEALTHY).record()


@pytest.mark.process
@pytest.mark.parametrize("busy", [False, True], ids=["idle", "in a pattern match"])
def test_the_child_does_not_outlive_a_killed_parent(folder, busy):
    folder.lua(f"if obj.spec.bad then {MISBEHAVING['Pattern'][0]} end {HEALTHY}")
    command = [*STATUSFLOW, "replay", "--rules", folder.path, "-"]
    with subprocess.Popen(
        command, env=environment(), stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0
    ) as parent:
        parent.stdin.write(json.dumps(widget()).encode() + b"\n")
        assert b"Healthy" in parent.stdout.readline()
        (child,) = children_of(psutil.Process(parent.pid))
        assert not any(name.startswith(("STATUSFLOW", "HOME")) for name in child.environ())
        if busy:
            used = child.cpu_times().user
            parent.stdin.write(json.dumps(widget(spec={"bad": True})).encode() + b"\n")
            wait_for(lambda: child.cpu_times().user > used + 0.05, "the script to start")
        parent.kill()

    def ended():
        try:
            return child.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    assert wait_for(ended, "the child to end")
