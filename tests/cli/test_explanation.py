"""What `why` says of a record, and the commands that it offers."""

import subprocess

import pytest

from statusflow.cli import render
from statusflow.cli.answers import explanation
from statusflow.model.times import format_time
from statusflow.records.text import next_steps
from tests.records.support import NEW_IMAGE, as_released, cause, node, record, top_of, typed
from tests.support.objects import START, Replayed, event

JOB = {"group": "batch", "kind": "Job"}
OOM = cause(
    container="app", node="gpu-1", message="exit code 137", exit_code=137, time=format_time(START + 710), log="previous"
)
[FIRST_SIGHT] = record()["history"]
CRASH = FIRST_SIGHT | {"time": format_time(START + 650), "crash": True, "cause": OOM}


def broken(*causes, **fields):
    return record(**{"health": "Degraded", "reason": "", "message": "", "causes": list(causes)} | fields)


def edit(at):
    return {"time": format_time(START + at), "generation": 2, "changes": [NEW_IMAGE]}


@pytest.fixture
def said(capsys):
    def say(record, top=None):
        record, top = typed(record), top and typed(top)
        render.print_answer(explanation.of_root(record, START + 900, top))
        render.print_answer(explanation.of_past(record))
        render.print_answer(explanation.of_next_steps(record, top))
        return capsys.readouterr().out

    return say


def test_the_whole_answer(said):
    since = format_time(START + 720)
    root = broken(
        OOM | {"change": edit(600)},
        cause("NotReady", "web-2"),
        causes_total=30,
        available=True,
        health_since=since,
        last_change=edit(600),
        chain=[{"kind": "ReplicaSet", "name": "web-abc"}],
        generation=3,
        observed_generation=2,
        gpus=8,
        history=[FIRST_SIGHT, CRASH, FIRST_SIGHT | {"time": since, "health": "Degraded", "cause": OOM}],
    )
    assert said(root).splitlines() == [
        "Deployment ml/web is Degraded, still serving",
        "  Since:   2026-03-02T09:12:00Z, 3 min ago",
        "  Cause:   OOMKilled: exit code 137",
        "  Where:   Pod web-1, container app, on Node gpu-1",
        "  When:    2026-03-02T09:11:50Z, 3 min ago",
        "  Change:  Degraded 2 min after image server:1 -> server:2",
        "  Chain:   Deployment web > ReplicaSet web-abc > Pod web-1",
        "  Spec:    at generation 3, but its controller has seen only 2",
        "  Holds:   8 GPUs",
        "",
        "29 more causes, of which the first 1:",
        "  Pod web-2: NotReady",
        "",
        "History, oldest first:",
        "TIME                  HEALTH    WHY",
        "2026-03-02T09:00:00Z  Healthy   Available",
        "2026-03-02T09:10:50Z  crash     Pod web-1 [app] on gpu-1: OOMKilled: exit code 137",
        "2026-03-02T09:12:00Z  Degraded  Pod web-1 [app] on gpu-1: OOMKilled: exit code 137",
        "",
        "Next:",
        "  kubectl logs -n ml web-1 -c app --previous",
        "  kubectl describe -n ml pod web-1",
    ]


def test_an_attempted_fix_is_not_blamed(said):
    root = broken(OOM, health_since=format_time(START + 100), last_change=edit(600))
    assert "server:2, 5 min ago, when it was Degraded already" in said(root)


def test_a_record_of_the_first_release(said):
    seen = format_time(START + 300)
    text = said(as_released(broken(cause(), first_seen=seen, since=seen)))
    assert text.startswith("Deployment ml/web is Degraded\n  Since:   at least 2026-03-02T09:05:00Z, 10 min ago\n")
    assert "kubectl describe -n ml pod web-1" in text


def test_a_well_part_tells_what_ails_its_top(said):
    top = broken(OOM, name="chat", kind="LLMInferenceService")
    text = said(record("router", part_of=top_of(top)), top)
    assert "Chain:   LLMInferenceService chat > Deployment router\n" in text
    assert "ml/chat, which is Degraded: Pod web-1 [app] on gpu-1: OOMKilled" in text
    assert text.endswith("Next:\n  statusflow why llminferenceservice/ml/chat\n")


LOGS, DESCRIBE = "logs -n ml web-1 -c app", "describe -n ml pod web-1"
QUOTA = cause(
    "FailedCreate",
    "web-abc",
    kind="ReplicaSet",
    code="QuotaExceeded",
    subject={"kind": "ResourceQuota", "name": "gpus"},
)
NEXT = {
    "a container that ended for good": (broken(OOM | {"log": "current"}, **JOB), [LOGS, DESCRIBE]),
    "one that was restarted": (broken(OOM, **JOB), [f"{LOGS} --previous", DESCRIBE]),
    "a Pod that is gone": (broken(OOM | {"log": None, "gone": True}, **JOB), ["describe -n ml job web"]),
    "no image, no log": (broken(cause("ImagePullBackOff", container="app")), [DESCRIBE]),
    "a lost Node": (broken(cause("NodeNotReady", node="gpu-1")), ["describe node gpu-1"]),
    "an eviction": (broken(cause("Evicted", node="gpu-1")), [DESCRIBE, "describe node gpu-1"]),
    "a quota": (broken(QUOTA), ["describe -n ml replicaset web-abc", "describe -n ml resourcequota gpus"]),
    "no cause": (broken(group="batch.volcano.sh", kind="Job"), ["describe -n ml job.batch.volcano.sh web"]),
    "another cluster": (node("gpu-1", health="Degraded", cluster="eu 1"), ["--context 'eu 1' describe node gpu-1"]),
    "a child in an unknown namespace": (
        broken(cause("Failed", "psi", kind="TaskResource"), namespace=""),
        ["get taskresource -A --field-selector metadata.name=psi -o yaml"],
    ),
    "well again after a crash": (record(history=[CRASH, FIRST_SIGHT]), [f"{LOGS} --previous", DESCRIBE]),
    "but not once its Pod is gone": (record(history=[CRASH | {"cause": OOM | {"gone": True}}, FIRST_SIGHT]), []),
    "and after a rollout": (record(history=[CRASH, FIRST_SIGHT], last_change=edit(700)), []),
    "well": (record(), []),
    "deleted": (broken(OOM, health="Deleted"), []),
    "no Kubernetes": (broken(OOM, group="cloudpods.org"), []),
    "a name like a flag": (broken(OOM | {"name": "--all"}), []),
    "a name of two lines": (broken(OOM | {"container": "a\nb"}), []),
}


@pytest.mark.parametrize(("root", "expected"), NEXT.values(), ids=NEXT)
def test_what_to_run_next(root, expected):
    assert next_steps.commands(typed(root)) == [f"kubectl {command}" for command in expected]


def test_the_engines_own_words_lead_to_a_claim():
    claim = event("v1", "PersistentVolumeClaim", "work", status={"phase": "Pending"})
    message = "pod has unbound immediate PersistentVolumeClaims"
    unschedulable = {"type": "PodScheduled", "status": "False", "reason": "Unschedulable", "message": message}
    spec = {"volumes": [{"name": "work", "persistentVolumeClaim": {"claimName": "work"}}]}
    waiting = event("v1", "Pod", "step", spec=spec, status={"phase": "Pending", "conditions": [unschedulable]})
    [root] = (each for each in Replayed([claim, waiting]).current.values() if each["resource"]["kind"] == "Pod")
    assert next_steps.commands(typed(root))[-1] == "kubectl describe -n ml persistentvolumeclaim work"


@pytest.mark.process
def test_a_shell_takes_a_name_as_one_word(tmp_path):
    name = 'a b\'; echo $(echo c) `echo d` "$HOME" * #'
    [command] = next_steps.commands(typed(broken(cause("Unschedulable", name))))
    script = f"kubectl() {{ printf '%s\\n' \"$@\"; }}; {command}"
    done = subprocess.run(["sh", "-c", script], cwd=tmp_path, capture_output=True, text=True, check=True)
    assert done.stdout.splitlines() == ["describe", "-n", "ml", "pod", name]


@pytest.mark.parametrize(
    ("name", "command"), [("x", "statusflow why job.batch.volcano.sh/ml/x"), ("x\\'; id #", "statusflow get")]
)
def test_a_why_command_is_unambiguous_and_safe(name, command):
    resource = typed(record(name, group="batch.volcano.sh", kind="Job")).resource
    assert next_steps.why_command(resource) == command
