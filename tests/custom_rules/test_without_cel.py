"""Where the CEL interpreter has no wheel, as on Alpine and Python 3.15, all but the user's CEL rules works."""

import json
import tomllib
from importlib import metadata

import pytest
from packaging import tags

import hatch_build
from tests.custom_rules.support import EXAMPLES, HEALTHY, broken_pod, widget
from tests.custom_rules.test_shipped import VERSIONS
from tests.support.objects import event
from tests.support.programs import ROOT, statusflow

CONFIG = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["hatch"]["metadata"]["hooks"]["custom"]


def glibc(minor, machine):
    return [f"manylinux_2_{older}_{machine}" for older in range(17, minor + 1)]


@pytest.mark.parametrize(
    ("abi", "platforms", "has_wheel"),
    [
        ("cp311", glibc(36, "x86_64"), True),
        ("cp314", glibc(28, "aarch64"), True),
        ("cp313", list(tags.mac_platforms((15, 0), "arm64")), True),
        ("cp314", list(tags.mac_platforms((13, 0), "x86_64")), True),
        ("cp315", glibc(36, "x86_64"), False),
        ("cp314t", glibc(36, "x86_64"), False),
        ("cp312", ["musllinux_1_2_x86_64", "linux_x86_64"], False),
        ("cp311", glibc(26, "x86_64"), False),
        ("cp312", glibc(36, "ppc64le"), False),
    ],
)
def test_it_is_required_just_where_it_has_a_wheel(abi, platforms, has_wheel):
    supported = tags.cpython_tags((3, int(abi[3:5])), [abi], platforms)
    added = set(hatch_build.dependencies(CONFIG, supported)) - set(CONFIG["dependencies"])
    assert added == ({CONFIG["cel"]["requirement"]} if has_wheel else set())


def test_the_wheel_that_pip_chose_here_is_among_those_that_we_name(cel):
    lines = metadata.distribution("cel-expr-python").read_text("WHEEL").splitlines()
    installed = [tag for line in lines if line.startswith("Tag: ") for tag in tags.parse_tag(line[5:])]
    assert CONFIG["cel"]["requirement"] in hatch_build.dependencies(CONFIG, installed)
    assert [name for name in metadata.requires("statusflow") if name.startswith("cel-expr-python")]


@pytest.fixture
def without_cel(tmp_path):
    (tmp_path / "sitecustomize.py").write_text("import sys; sys.modules['cel_expr_python'] = None")
    return {"PYTHONPATH": str(tmp_path)}


@pytest.mark.process
def test_shipped_rules_lua_and_pod_labels_work(without_cel, folder, tmp_path):
    label = {"apiVersion": "example.com/v1", "kind": "Widget", "podLabel": "widget"}
    folder.lua(HEALTHY).write("labels.yaml", json.dumps([label]))
    events = [event(version, kind, "x") for kind, version in VERSIONS.items()]
    events += [broken_pod(labels={"widget": "w"}), widget()]
    (recording := tmp_path / "recording.jsonl").write_text("\n".join(map(json.dumps, events)))

    done = statusflow("replay", recording, "--rules", folder.path, "--output", "current", env=without_cel)

    health = {one["resource"]["kind"]: one["health"] for one in map(json.loads, done.stdout.splitlines())}
    assert dict.fromkeys(VERSIONS, "Progressing").items() | {("Widget", "Degraded")} <= health.items()


@pytest.mark.process
def test_a_cel_rule_is_refused_with_the_cause(without_cel):
    rules = EXAMPLES / "rules"
    done = statusflow("replay", rules / "recording.jsonl", "--rules", rules / "cel", env=without_cel, check=False)

    [line] = done.stderr.splitlines()
    assert (done.returncode, done.stdout) == (2, "")
    assert "vector-index.yaml:2: CEL needs the package cel-expr-python" in line
