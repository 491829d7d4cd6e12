"""A probe on a port that the Pod does not declare."""

from tests.diagnosis.story import cases, replicas

REFUSED = "Readiness probe failed: dial tcp 10.0.0.7:8081: connect: connection refused"
NO_SUCH_NAME = 'Readiness probe errored: strconv.Atoi: parsing "http": invalid syntax'


def container(*ports, name="app"):
    return {"name": name, "ports": [{"containerPort": port} for port in ports]}


def probed(story, pod, message=REFUSED, seconds=30):
    began = story.now
    story.wait(seconds), pod.warn("Unhealthy", message, "app", since=began), story.wait(60)


@cases(
    "ports, message, seconds, health, code",
    {
        "another port": ([8080], REFUSED, 30, "Degraded", "ProbePortUndeclared"),
        "an unknown name": ([], NO_SUCH_NAME, 30, "Degraded", "ProbePortUndeclared"),
        "not repeated": ([8080], REFUSED, 0, "Progressing", "ProbePortUndeclared"),
        "the port is declared": ([8080, 8081], REFUSED, 30, "Progressing", "Unhealthy"),
        "no port is declared": ([], REFUSED, 30, "Progressing", "Unhealthy"),
        "the server answers": ([8080], "Readiness probe failed: statuscode: 503", 30, "Progressing", "Unhealthy"),
    },
)
def test_on_a_first_start(story, ports, message, seconds, health, code):
    web = story.add("StatefulSet", "web", **replicas(1, 0))
    probed(story, story.pod("p", web, spec={"containers": [container(*ports)]}).run(ready=False), message, seconds)
    assert (story.answer(web), story.cause(web, "code")) == ([health, "p Unhealthy"], (code,))


def test_a_pod_that_has_been_ready_has_the_right_port(story):
    web, maker, _ = story.service()
    pod = story.pod("p", maker, spec={"containers": [container(8080)]}).run()
    story.wait(100), pod.ready(False), web.set(**replicas(2, 1)), probed(story, pod)
    assert (story.answer(web), story.cause(web, "code")) == (["Progressing", "p Unhealthy"], ("Unhealthy",))


def test_a_slow_scale_up_is_quiet_if_the_same_probe_passes_on_another_pod(story):
    web = story.add("StatefulSet", "web", **replicas(1, 1))
    same = {"spec": {"containers": [container(8080)]}, "labels": {"controller-revision-hash": "r1"}}
    story.pod("web-0", web, **same).run(), story.wait(1000), web.set(**replicas(2, 1))
    probed(story, story.pod("web-1", web, **same).run(ready=False))
    assert story.healths(web) == ["Healthy", "Progressing"]


def test_a_sidecars_port_says_nothing_of_a_container_that_declares_none(story):
    web = story.add("StatefulSet", "web", **replicas(1, 0))
    spec = {"containers": [container(), container(9102, name="metrics")]}
    probed(story, story.pod("p", web, spec=spec).run(ready=False))
    assert story.healths(web) == ["Progressing"]


@cases("port, is_said", {"another port": (8080, True), "the port is declared": (8081, False)})
def test_a_kill_by_a_grpc_probe_says_the_same(story, port, is_said):
    web = story.add("StatefulSet", "web", **replicas(1, 0))
    pod = story.pod("p", web, spec={"containers": [container(port)]}).run()
    story.wait(20)
    pod.warn("Unhealthy", 'Liveness probe failed: timeout: failed to connect service "10.0.0.7:8081" within 1s', "app")
    pod.crash_after(10, 30, code=137)
    assert ("declares only port" in story.cause(web, "message")[0]) is is_said
