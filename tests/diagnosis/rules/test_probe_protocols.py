"""A probe that is answered in another protocol."""

import pytest

from tests.diagnosis.story import cases, replicas

pytestmark = pytest.mark.usefixtures("recoveries")

GET = 'Get "http://10.0.0.7:8080/": '
MALFORMED = GET + "net/http: HTTP/1.x transport connection broken: malformed HTTP response "


@cases(
    "error, said",
    {
        "gRPC": (MALFORMED + r'"\x00\x00\x06\x04"', "such as gRPC"),
        "TLS": (MALFORMED + r'"\x15\x03\x01\x00\x02"', "the port speaks TLS"),
        "no TLS": (GET + "http: server gave HTTP response to HTTPS client", "a protocol without TLS"),
        "a model that loads": ("HTTP probe failed with statuscode: 503", None),
        "no answer": (GET + "context deadline exceeded", None),
    },
)
def test_on_a_first_start(story, error, said):
    web = story.add("StatefulSet", "web", **replicas(1, 0))
    pod = story.pod("p", web).run(ready=False)
    story.wait(30), pod.warn("Unhealthy", f"Readiness probe failed: {error}", "app", since=0), story.wait(60)
    code, message = story.cause(web, "code", "message")
    expected = ("Degraded", "ProbeProtocolWrong") if said else ("Progressing", "Unhealthy")
    assert (story.record(web)["health"], code, message.endswith(said or error)) == (*expected, True)


def test_one_such_answer_raises_no_alarm(story):
    web = story.add("StatefulSet", "web", **replicas(1, 0))
    story.pod("p", web).run(ready=False).warn("Unhealthy", f'Readiness probe failed: {MALFORMED}"x"', "app")
    assert story.wait(300).healths(web) == ["Progressing"]


def test_a_kill_says_the_same(story):
    web, _, (pod,) = story.service()
    story.wait(20), pod.warn("Unhealthy", f'Liveness probe failed: {MALFORMED}"x"', "app")
    pod.crash_after(10, 30, code=137)
    assert story.cause(web, "message")[0].endswith("such as gRPC")
