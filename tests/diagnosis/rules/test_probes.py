"""An exit names the probe or the hook that forced it."""

import pytest

from tests.diagnosis.story import cases


@pytest.mark.parametrize(
    ("probe", "delay", "reason", "is_named"),
    [
        ("Liveness", 60, "Error", True),
        ("Startup", 0, "Error", True),
        ("Liveness", 61, "Error", False),
        ("Liveness", 5, "OOMKilled", False),
        ("Readiness", 5, "Error", False),
    ],
)
def test_an_exit_soon_after_a_failed_probe_names_it(story, probe, delay, reason, is_named):
    web, _, (pod,) = story.service()
    story.wait(1000)
    pod.warn("Unhealthy", f"{probe} probe failed: timeout", "app")
    story.wait(delay)
    pod.restart(137, reason)
    (crash,) = story.told(web, "container.failed")
    assert (
        crash["cause"]["message"] == "exit code 137" + is_named * f", after its {probe.lower()} probe failed: timeout"
    )


@cases(
    "reason, message, container, said",
    {
        "a probe": (
            "Unhealthy",
            "Liveness probe failed: 500",
            "app",
            ["exit code 0, after its liveness probe failed: 500"],
        ),
        "a hook": ("FailedPostStartHook", "hook failed", "app", ["exit code 0, after its postStart hook failed"]),
        "another container's probe": ("Unhealthy", "Liveness probe failed: 500", "proxy", []),
    },
)
def test_a_clean_exit_is_a_crash_if_it_was_forced(story, reason, message, container, said):
    web, _, (pod,) = story.service()
    story.wait(1000), pod.warn(reason, message, container), pod.crash_after(5, code=0)
    assert [data["cause"]["message"] for data in story.told(web, "container.failed")] == said


@cases("code, is_named", {"the same exit": (137, True), "another exit": (1, False)})
def test_it_explains_later_exits_of_its_kind_after_the_events_have_stopped(story, code, is_named):
    web, _, (pod,) = story.service()
    story.wait(100), pod.warn("Unhealthy", "Liveness probe failed: 500", "app")
    pod.crash_after(5, 200, 200, code=137).crash_after(200, code=code)
    assert ("liveness probe" in story.cause(web, "message")[0]) is is_named


def test_a_server_that_exits_by_itself_while_it_loads_is_not_blamed_on_its_startup_probe(story):
    web, maker, _ = story.service()
    spec = {"containers": [{"name": "app", "startupProbe": {"failureThreshold": 60, "periodSeconds": 10}}]}
    pod = story.pod("p", maker, spec=spec).run(ready=False)
    story.wait(40), pod.warn("Unhealthy", "Startup probe failed: connection refused", "app", since=10)
    story.wait(5), pod.restart(ready=False)
    assert [data["cause"]["message"] for data in story.told(web, "container.failed")] == ["exit code 1"]


def test_a_loop_keeps_the_error_of_its_hook(story):
    web, _, (pod,) = story.service()
    said = 'Exec lifecycle hook ([warm]) for Container "app" in Pod "p" failed - error: no such file, message: "x"'
    story.wait(5), pod.warn("FailedPostStartHook", "PostStartHook failed", "app")
    pod.restart(0, "Completed", ready=False).pending("PostStartHookError", message=said)
    story.wait(5), pod.restart(0, "Completed", ready=False).pending("CrashLoopBackOff")
    assert story.cause(web, "message") == ("last exit code 0, after its postStart hook failed: no such file",)
