"""A Service that does not lead to its workload's Pods."""

from itertools import permutations

import pytest

from tests.diagnosis.story import Thing, cases, replicas

pytestmark = pytest.mark.usefixtures("recoveries")

HTTP = {"name": "http", "containerPort": 8080}
APP = {"app": "chat"}


def workload(story, name="chat", count=1, ready=None, containers=None, labels=APP, kind="Deployment"):
    template = {
        "metadata": {"labels": labels},
        "spec": {"containers": containers or [{"name": "app", "ports": [HTTP]}]},
    }
    counts = replicas(count, count if ready is None else ready)
    return story.add(kind, name, spec=counts["spec"] | {"template": template}, status=counts["status"])


def service(story, name="chat", selector=APP, port=(), **spec):
    ports = [{"port": 80, "targetPort": 8080, **dict(port)}]
    return story.add("Service", name, spec={"selector": selector, "ports": ports, **spec})


def endpoints(story, count, name="chat", of=None):
    """Sends the Service's EndpointSlice, or the next version `of` it."""
    made = (of or Thing(story, "EndpointSlice", f"{name}-x", None)).set(labels={"kubernetes.io/service-name": name})
    story.events[-1]["object"]["endpoints"] = [{"addresses": ["10.0.0.7"]}] * count or None
    return made


@pytest.mark.parametrize("order", list(permutations(["workload", "service", "slice"])), ids=", ".join)
def test_a_wrong_selector_in_any_order(story, order):
    steps = {
        "workload": lambda: workload(story),
        "service": lambda: service(story, selector={"app": "chta"}),
        "slice": lambda: endpoints(story, 0),
    }
    made = {step: steps[step]() for step in order}
    assert story.wait(59).answer(made["service"]) == ["Healthy"]
    said = "Its selector app=chta matches no Pod. The Pods of Deployment chat have app=chat"
    assert story.wait(61).cause(made["service"], "code", "message") == ("SelectsNoPods", said)
    made["service"].set({"selector": APP})
    assert story.healths(made["service"]) == ["Healthy", "Degraded", "Healthy"]


@cases(
    "of_workload, of_service, count",
    {
        "a first start": ({"ready": 0}, {}, 0),
        "scaled to zero": ({"count": 0}, {"selector": {"app": "old"}}, 0),
        "no selector": ({}, {"selector": {}}, 0),
        "an external name": ({}, {"selector": {"app": "old"}, "type": "ExternalName"}, 0),
        "a leftover": ({"name": "search"}, {"selector": {"app": "old"}}, 0),
        "a leftover with a like name": ({"name": "chat-v2"}, {"selector": {"app": "old"}}, 0),
        "it selects other Pods": ({}, {"selector": {"app": "other"}}, 1),
        "the first start of one Pod of a set": (
            {"kind": "StatefulSet", "ready": 0},
            {"selector": {"statefulset.kubernetes.io/pod-name": "chat-0"}},
            0,
        ),
        "no leader has been elected yet": ({"ready": 0}, {"selector": APP | {"role": "leader"}}, 0),
    },
)
def test_a_service_without_a_fault(story, of_workload, of_service, count):
    workload(story, **of_workload), endpoints(story, count)
    front = service(story, **of_service)
    assert story.wait(3600).healths(front) == ["Healthy"]


@cases("seconds, health", {"it is set soon": (30, "Healthy"), "it is never set": (120, "Degraded")})
def test_a_label_that_the_template_lacks_is_awaited_from_when_a_pod_is_ready(story, seconds, health):
    chat, front, _ = workload(story, ready=0), service(story, selector=APP | {"role": "leader"}), endpoints(story, 0)
    story.wait(600), chat.set(**replicas(1, 1))
    assert story.wait(seconds).record(front)["health"] == health


def test_a_switch_of_labels_and_a_removal_are_quiet(story):
    chat, front, addresses = workload(story), service(story), endpoints(story, 1)
    story.wait(3600), front.set({"selector": {"app": "green"}}), endpoints(story, 0, of=addresses), story.wait(20)
    chat.delete(), story.wait(600), workload(story, labels={"app": "green"}, ready=0)
    assert story.wait(600).healths(front) == ["Healthy"]


METRICS = {"containerPort": 9102}
PROBE = {"httpGet": {"port": 8080}}


@cases(
    "containers, port, spec, is_wrong",
    {
        "another number": (None, {"targetPort": 8000}, {}, True),
        "another name": (None, {"targetPort": "web"}, {}, True),
        "another protocol": (None, {"protocol": "UDP"}, {}, True),
        "a name, and no port is declared": ([{"name": "app"}], {"targetPort": "http"}, {}, True),
        "the number": (None, {}, {}, False),
        "the name": (None, {"targetPort": "http"}, {}, False),
        "headless": (None, {"targetPort": 8000}, {"clusterIP": "None"}, False),
        "no port is declared": ([{"name": "app"}], {}, {}, False),
        "only a sidecar declares one": ([{"name": "app"}, {"name": "metrics", "ports": [METRICS]}], {}, {}, False),
        "a readiness probe uses it": ([{"name": "app", "ports": [METRICS], "readinessProbe": PROBE}], {}, {}, False),
        "a liveness probe uses it": ([{"name": "app", "ports": [METRICS], "livenessProbe": PROBE}], {}, {}, False),
    },
)
def test_the_target_port(story, containers, port, spec, is_wrong):
    workload(story, containers=containers), endpoints(story, 1)
    front = service(story, port=port, **spec)
    assert story.wait(120).answer(front) == (["Degraded", "chat TargetPortUndeclared"] if is_wrong else ["Healthy"])


def test_a_wrong_port_is_one_episode_while_the_workload_changes(story):
    chat, front = workload(story), service(story, port={"targetPort": 8000})
    story.wait(600), chat.set(**replicas(2, 0)), story.wait(10), chat.set(**replicas(2, 2))
    story.wait(10), front.set(labels={"team": "a"})
    assert story.wait(600).healths(front) == ["Healthy", "Degraded"]


def test_a_workload_that_a_namesake_has_replaced_is_found_no_more(story):
    workload(story)
    chat = service(story, port={"targetPort": 99})
    story.wait(600)
    assert story.answer(chat)[0] == "Degraded"
    Thing(story, "Deployment", "chat", None).delete()
    assert story.answer(chat) == ["Healthy"]


def test_a_port_for_metrics_need_not_be_declared(story):
    workload(story)
    metrics = service(story, port={"name": "metrics", "targetPort": 9100})
    assert story.wait(600).answer(metrics) == ["Healthy"]
