"""A probe that kills a container before any start could finish."""

import pytest

from tests.diagnosis.story import at, cases, replicas

pytestmark = pytest.mark.usefixtures("recoveries")

REFUSED = "dial tcp 10.0.0.7:8080: connect: connection refused"
PROBE = {"initialDelaySeconds": 5, "periodSeconds": 5, "failureThreshold": 3}
LIVENESS = {"livenessProbe": PROBE, "readinessProbe": {}}


def hint_after_kills(story, container, probe="Liveness", error=REFUSED, ran=20, is_ready=False):
    web = story.add("StatefulSet", "web", **replicas(1, 0))
    pod = story.pod("p", web, spec={"containers": [{"name": "app", **container}]}).run(is_ready)
    for _ in range(3):
        story.wait(ran), pod.warn("Unhealthy", f"{probe} probe failed: {error}", "app", since=5)
        pod.restart(137, ready=is_ready, startedAt=at(story.now - ran))
    pod.pending("CrashLoopBackOff")
    return story.cause(web, "hint")[0] or ""


@cases(
    "container, more, said",
    {
        "a liveness probe": (LIVENESS, {}, "liveness probe allows about 20 s"),
        "a startup probe": ({"startupProbe": PROBE}, {"probe": "Startup"}, "raise its failureThreshold"),
        "ready only for want of a readiness probe": ({"livenessProbe": PROBE}, {"is_ready": True}, "about 20 s"),
        "the wrong port": (LIVENESS | {"ports": [{"containerPort": 9000}]}, {}, "Check the port"),
    },
)
def test_the_hint(story, container, more, said):
    assert said in hint_after_kills(story, container, **more)


@cases(
    "container, more",
    {
        "it got an answer": (LIVENESS, {"error": "HTTP probe failed with statuscode: 500"}),
        "it ran for longer": (LIVENESS, {"ran": 300}),
        "it has been ready": (LIVENESS, {"is_ready": True}),
        "its startup probe had passed": (LIVENESS | {"startupProbe": PROBE}, {}),
    },
)
def test_a_container_that_had_started(story, container, more):
    assert hint_after_kills(story, container, **more) == ""
