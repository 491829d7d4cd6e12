"""`rules check` and `rules diff`."""

import json
import textwrap

import pytest

from statusflow import custom_rules
from tests.custom_rules.support import EXAMPLES, HEALTHY, widget
from tests.support.objects import deployment, owned_by
from tests.support.programs import statusflow

HEAD = "- apiVersion: example.com/v1\n  kind: Widget\n"
CONFIG_MAP = "kind: ConfigMap\ndata:\n"
LUA = "a.io/A/health.lua"

MISTAKES = {
    "Lua syntax": (LUA, "local a = 1\nif a then\n  a = = 2\nend", "3: unexpected symbol"),
    "Lua syntax after goto": (LUA, "goto x\n::x::\nreturn {", "3: unexpected symbol"),
    "compiled Lua": (LUA, "\x1bLua", "1: this is compiled Lua"),
    "Lua in a key": ("r.yaml", f"{CONFIG_MAP}  resource.customizations.health.a.io_A: |\n    x = 1\n    x x", "5: "),
    "Lua in YAML in a key": (
        "r.yaml",
        f"{CONFIG_MAP}  resource.customizations: |\n    a.io/A:\n      health.lua: |\n        x = 1\n        = 2\n",
        "7: unexpected symbol",
    ),
    "bad key": ("r.yaml", f"{CONFIG_MAP}  resource.customizations.health.a_b_C: x = 1", "3: write the key as"),
    "YAML": ("r.yaml", f"{HEAD}  current: a ? b : c", "3: not valid YAML"),
    "not UTF-8": ("r.yaml", b"a: 1\nb: \xff\n", "2: the text is not valid UTF-8"),
    "leading !": ("r.yaml", f"{HEAD}  current: !has(status.x)", "3: YAML reads a leading `!`"),
    "leading ! and space": ("r.yaml", f"{HEAD}  current: ! status.x", "3: YAML "),
    "CEL syntax": ("r.yaml", f"{HEAD}  current: |\n    status.a &&\n    status.b = 1\n", "5: `current`: Syntax error"),
    "= for ==": (
        "r.yaml",
        f"{HEAD}  current: has(status) && status.a = 'Up'",
        "3: `current`: Syntax error: unexpected token after expression, at column 25 of the expression: `= 'Up'`. "
        "Did you mean `==`?",
    ),
    "cut short": (
        "r.yaml",
        f"{HEAD}  current: (status.a",
        "3: `current`: Syntax error: mismatched input <EOF> expecting ')', at the end",
    ),
    "has of an item": ("r.yaml", f"{HEAD}  current: has(status.a[0])", "3: `current`: has() argument must be"),
    "has of a loop's variable": ("r.yaml", f"{HEAD}  current: spec.all(c, has(c))", "3: `current`: has() argument"),
    "only field": ("r.yaml", f"{HEAD}  curent: true", "3: no such field: `curent`. Did you mean `current`?"),
    "only field, no list": ("r.yaml", "apiVersion: a.io/v1\nCurrent: true", "2: no such field: `Current`. Did you"),
    "only field, far off": ("r.yaml", f"{HEAD}  ok: true", "3: no such field: `ok`. There are"),
    "no expression": ("r.yaml", HEAD, "1: the rule has no `current`"),
    "kustomize": ("r.yaml", "apiVersion: a.io/v1\nkind: Kustomization\nresources: []", " holds no rule"),
    "references": ("r.yaml", f"{HEAD}  name: w", " holds no rule"),
    "function": ("r.yaml", f"{HEAD}  current: status.a.exist(c, c.x)", "3: `current`: no such function: `exist`"),
    "variable": ("r.yaml", f"{HEAD}  current: staus.ready", "3: `current`: `staus` is no field. Did you mean `status`"),
    "self": ("r.yaml", f"{HEAD}  current: self.status.ready", "3: `current`: there is no `self`"),
    "no bool": ("r.yaml", f"{HEAD}  current: size(status.a)", "3: `current`: it must give a bool"),
    "bare text": ("r.yaml", f"{HEAD}  current: true\n  reason: NotReady", "4: `reason`: `NotReady` is no field"),
    "field": ("r.yaml", f"{HEAD}  current: true\n  inprogress: true", "4: no such field: `inprogress`. Did you mean"),
    "twice": ("r.yaml", f"{HEAD}  current: true\n  current: false", "4: `current` is given twice"),
    "list": ("r.yaml", f"{HEAD}  current: [true]", "3: expected text"),
    "no current": ("r.yaml", f"\n\n{HEAD}  failed: true".encode(), "3: the rule has no `current`"),
    "no apiVersion": ("r.yaml", "- kind: A\n  current: true", "1: the rule has no `apiVersion`"),
    "no version": ("r.yaml", "- kind: A\n  apiVersion: a.io\n  current: true", "2: `apiVersion` must be group/version"),
    "label": ("r.yaml", f"{HEAD}  current: true\n  podLabel: a=b", "4: `podLabel` must be the key of a label"),
    "conflict": ("r.yaml", f"{HEAD}  current: true\n{HEAD}  current: false", "4: example.com/Widget already has"),
    "misspelt list": ("r.yaml", "spec:\n  healthCheckExpr: []", "2: no such field: `healthCheckExpr`"),
    "no list": ("r.yaml", "healthCheckExprs: {}", "1: `healthCheckExprs` must be a list"),
    "no mapping": ("r.yaml", "healthCheckExprs:\n- status.ready", "2: a rule must be a mapping"),
    "no rule": ("r.yaml", "kind: Deployment", " holds no rule"),
    "unplaced script": ("widget.lua", HEALTHY, " holds no rule"),
}


@pytest.mark.parametrize("name", MISTAKES)
def test_a_mistake_has_its_file_and_line(folder, name):
    file, text, expected = MISTAKES[name]
    path = folder.write(file, text)
    (mistake,) = custom_rules.find([str(path)]).mistakes
    assert str(mistake).startswith(f"{path}:{expected}")


@pytest.mark.process
def test_check_reports_every_mistake_and_other_commands_refuse(folder):
    script, cel = folder.write(LUA, "return {"), folder.write("r.yaml", f"{HEAD}  current: 1 +")
    done = statusflow("rules", "check", "--rules", folder.path, check=False)
    assert done.returncode == 1
    assert [line.split(" ")[0] for line in done.stderr.splitlines()] == [f"{script}:1:", f"{cel}:3:"]

    for command in (["replay", "-"], ["run", "--port", 0], ["rules", "diff", "-"]):
        done = statusflow(*command, "--rules", folder.path, check=False)
        assert (done.returncode, done.stdout) == (2, "")
        assert done.stderr.startswith(f"statusflow: {script}:1: ")


@pytest.mark.process
def test_check_lists_the_rules_and_what_they_override_and_runs_none(folder):
    folder.lua("while true do end", "ray.io/RayJob").write("notes.yaml", "a: 1")
    done = statusflow("rules", "check", ".", cwd=folder.path)
    listed = [line.split(None, 2) for line in done.stdout.splitlines() if "RayJob" in line]
    assert listed == [
        ["ray.io/RayJob", "Lua", "ray.io/RayJob/health.lua"],
        ["ray.io/RayJob", "Python", "shipped (overridden by ray.io/RayJob/health.lua)"],
    ]
    assert done.stderr == "notes.yaml: skipped: it holds no rule\n"


def diff(events, *arguments):
    return statusflow("rules", "diff", "-", *arguments, input="\n".join(map(json.dumps, events)), check=False)


@pytest.mark.process
def test_diff_shows_only_the_roots_that_differ(folder):
    old = folder.write("old.yaml", f"{HEAD}  current: status.n > 0")
    new = folder.write("new.yaml", f"{HEAD}  current: status.n > 0\n  failed: status.n == 2")
    events = [deployment(at=0), widget("same", status={"n": 1}, at=0)]
    events += [widget(status={"n": n}, at=n) for n in range(3)]
    done = diff(events, "--rules", new, "--base", old)
    assert (done.returncode, done.stderr) == (1, "Roots that differ: 1 of 3.\n")
    assert done.stdout == textwrap.dedent("""\
        Widget ml/w
          2026-03-02T09:00:00Z  Progressing               InProgress
          2026-03-02T09:00:01Z  Healthy                   Current
        - at the end            Healthy                   Current
        + 2026-03-02T09:00:02Z  Degraded                  Failed
        + at the end            Degraded                  Failed

    """)


@pytest.mark.process
def test_diff_passes_a_rule_that_is_only_written_differently(folder):
    old = folder.write("old.yaml", f"{HEAD}  current: status.n > 0")
    new = folder.write("new.yaml", f"{HEAD}  current: status.n >= 1")
    done = diff([widget(status={"n": n}) for n in range(3)], "--rules", new, "--base", old)
    assert (done.returncode, done.stdout) == (0, "")


@pytest.mark.process
def test_diff_shows_a_new_root_as_json(folder):
    owned = widget(ownerReferences=owned_by("kubeflow.org/v1", "PyTorchJob", "job"))
    done = diff([owned], "--rules", folder.lua(HEALTHY).path, "--output", "json")
    found = json.loads(done.stdout)
    assert (done.returncode, found["resource"]["name"], found["base"]) == (1, "w", [])
    assert [step["type"] for step in found["new"]] == ["io.statusflow.status.changed", "final"]


@pytest.mark.process
def test_diff_does_not_pass_on_a_recording_that_it_could_not_read():
    cel = EXAMPLES / "rules" / "cel"
    done = diff([{"type": "ADDED"}], "--rules", cel, "--base", cel)
    assert (done.returncode, done.stderr[:10]) == (1, "<stdin>:1:")
    assert diff([]).returncode == 2


@pytest.mark.process
def test_replay_points_out_a_misspelt_field_and_a_kind_in_the_wrong_case(cel, folder):
    rules = f"{HEAD}  current: status.stat == 'Up'\n- {{apiVersion: example.com/v1, kind: Modelcache, current: 'true'}}"
    events = widget(status={"state": "Up"}), widget("llama", "ModelCache", status={"state": "Up"})
    done = statusflow("replay", "-", "--rules", folder.write("r.yaml", rules), input="\n".join(map(json.dumps, events)))
    case, field = done.stderr.splitlines()
    assert "r.yaml:4: the rule for example.com/Modelcache was not used" in case
    assert "the rule for Widget still cannot decide: `current` reads `stat`" in field
