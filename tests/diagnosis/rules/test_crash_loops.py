"""A container that fails again and again, although it looks well in between."""

import pytest

from tests.diagnosis.story import agents, at, cases, condition, exit_


@cases(
    "runs, how, health",
    {
        "one crash": ([20], {}, "Healthy"),
        "two in a row": ([20, 20], {}, "Degraded"),
        "two clean exits": ([20, 20], {"code": 0}, "Degraded"),
        "a long run and then a short one": ([5000, 599], {}, "Degraded"),
        "ten minutes apart": ([600, 600], {}, "Healthy"),
        "two reboots": ([20, 20], {"code": 255, "reason": "Unknown"}, "Healthy"),
    },
)
def test_a_server_loops_from_its_second_failure_in_a_row(story, runs, how, health):
    web, _, (pod,) = story.service()
    pod.crash_after(*runs, **how)
    assert story.healths(web) == list(dict.fromkeys(["Healthy", health]))


@cases(
    "kind, status, failures",
    {
        "a Job": ("Job", {"active": 1}, 3),
        "a Kubeflow rank": ("PyTorchJob", {"conditions": [condition("Running")]}, 2),
    },
)
def test_a_job_is_given_one_more_unless_each_failure_stops_all_ranks(story, kind, status, failures):
    job = story.add(kind, "j", status=status)
    pod = story.pod("p", job, spec={"restartPolicy": "OnFailure"}).run().crash_after(*[20] * (failures - 1))
    assert "Degraded" not in story.healths(job)
    pod.crash_after(20)
    assert story.record(job)["health"] == "Degraded"


@pytest.mark.parametrize("kind", [None, "DaemonSet", "Widget"], ids=["a bare Pod", "a DaemonSet", "a custom kind"])
def test_it_holds_for_other_kinds(story, kind):
    root = kind and story.add(kind, "x", status=agents(1, 1))
    pod = story.pod("p", root, spec={"restartPolicy": "Always"}).run().crash_after(20, 20)
    assert story.answer(root or pod) == ["Degraded", "p CrashLoopBackOff"]


def test_the_crashes_of_different_pods_are_not_added_up(story):
    web, _, pods = story.service(count=3)
    for pod in pods:
        pod.crash_after(20)
    assert story.healths(web) == ["Healthy"]


@cases("runs, seconds", {"twice the last run": ([100, 100], 200), "15 seconds for each failure": ([1] * 4, 60)})
def test_it_ends_once_the_new_run_has_lasted(story, runs, seconds):
    web, _, (pod,) = story.service()
    pod.crash_after(*runs)
    assert story.wait(seconds - 1).healths(web) == ["Healthy", "Degraded"]
    assert story.wait(1).answer(web) == ["Healthy"]


def test_it_ends_when_its_pod_is_replaced(story):
    web, maker, (pod,) = story.service()
    pod.crash_after(100, 100), story.pod("fixed", maker).run(), pod.terminate()
    assert story.healths(web) == ["Healthy", "Degraded", "Healthy"]


@cases(
    "how, code, message",
    {
        "an exit": ({"code": 2}, "CrashLoopBackOff", "last exit code 2"),
        "out of memory": (
            {"code": 137, "reason": "OOMKilled"},
            "OOMKilled",
            "exit code 137, with a memory limit of 1Gi",
        ),
    },
)
def test_the_cause_is_the_last_exit_and_points_to_its_log(story, how, code, message):
    limited = {"containers": [{"name": "app", "resources": {"limits": {"memory": "1Gi"}}}]}
    pod = story.pod("p", None, spec=limited, labels={"controller-revision-hash": "r1"}).run().crash_after(20, 20, **how)
    assert story.cause(pod, "code", "message", "log", "revision") == (code, message, "previous", "r1")


def test_one_crash_of_another_container_does_not_end_it(story):
    web, _, (pod,) = story.service()
    pod.crash_after(100, 100), story.wait(10)
    restarted = {"restartCount": 1, "state": {"running": {"startedAt": at(210)}}, "lastState": exit_(1, 210)}
    pod.status["containerStatuses"].append({"name": "logs", "ready": True, **restarted})
    pod.set().crash_after(90)
    assert story.healths(web) == ["Healthy", "Degraded"]


@cases("seconds, answer", {"soon": (20, ["Degraded", "web-0 CrashLoopBackOff"]), "seldom": (86400, ["Healthy"])})
def test_restarts_count_although_the_kubelet_reports_no_exit(story, seconds, answer):
    web, _, (pod,) = story.service()
    for count in (1, 2, 3):
        pod.status["containerStatuses"][0]["restartCount"] = count
        story.wait(seconds), pod.run()
    assert story.answer(web) == answer


@cases(
    "runs, then, healths",
    {
        "twice in half an hour": ((720, 720), 10, ["Healthy"]),
        "a third time": ((720, 720, 720, 720), 1400, ["Healthy", "Degraded"]),
        "until it has run twice as long": ((720, 720, 720), 1441, ["Healthy", "Degraded", "Healthy"]),
        "every two hours": ((7200, 7200, 7200), 10, ["Healthy"]),
    },
)
def test_a_slow_leak_is_a_loop_from_its_third_kill(story, runs, then, healths):
    web, _, (pod,) = story.service()
    pod.crash_after(*runs, code=137, reason="OOMKilled")
    assert story.wait(then).healths(web) == healths
