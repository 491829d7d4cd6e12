"""An Ingress whose backend does not exist."""

import pytest

from tests.diagnosis.rules.test_service_backends import endpoints, workload
from tests.diagnosis.story import cases

pytestmark = pytest.mark.usefixtures("recoveries")

BROKEN = ["Degraded", "front BackendMissing"]


def ingress(story, name="chat", port=None, called="front"):
    backend = {"service": {"name": name, "port": port or {"number": 80}}}
    spec, status = (
        {"rules": [{"http": {"paths": [{"backend": backend}]}}]},
        {"loadBalancer": {"ingress": [{"ip": "x"}]}},
    )
    return story.add("Ingress", called, spec=spec, status=status)


def service(story, name="chat"):
    return story.add("Service", name, spec={"selector": {"app": name}, "ports": [{"name": "http", "port": 80}]})


@pytest.mark.sampled(30)
@cases(
    "name, port, answer",
    {
        "by number": ("chat", {"number": 80}, ["Healthy"]),
        "by name": ("chat", {"name": "http"}, ["Healthy"]),
        "an action of a load balancer": ("redirect", {"name": "use-annotation"}, ["Healthy"]),
        "no such Service": ("chta", {"number": 80}, BROKEN),
        "no such number": ("chat", {"number": 8080}, BROKEN),
        "no such name": ("chat", {"name": "web"}, BROKEN),
    },
)
@cases("service_is_first", {"the Service first": True, "the Ingress first": False})
def test_the_answer(story, name, port, answer, service_is_first):
    front, _ = ingress(story, name, port), service(story)
    if service_is_first:
        story.events.reverse()
    assert story.wait(120).answer(front) == answer


def test_an_input_without_services_says_nothing(story):
    front = ingress(story)
    assert story.wait(3600).healths(front) == ["Healthy"]


@cases("seconds, healths", {"at once": (20, ["Healthy"]), "late": (600, ["Healthy", "Degraded", "Healthy"])})
def test_a_service_that_is_deleted_and_made_again(story, seconds, healths):
    chat, front = service(story), ingress(story)
    story.wait(3600), chat.delete(), story.wait(seconds), service(story)
    assert story.wait(600).healths(front) == healths


def test_an_edit_that_comes_just_before_its_service(story):
    _, front = service(story), ingress(story)
    story.wait(3600), front.set({"defaultBackend": {"service": {"name": "new", "port": {"number": 80}}}})
    story.wait(5), service(story, "new")
    assert story.wait(600).healths(front) == ["Healthy"]


@cases(
    "count, pods, seconds, answer",
    {
        "its workload is gone": (None, 0, 120, ["Degraded", "front BackendAbandoned"]),
        "its workload is still to come": (None, 0, 119, ["Healthy"]),
        "its workload is scaled to zero": (0, 0, 3600, ["Healthy"]),
        "its Pods are of another kind": (None, 1, 3600, ["Healthy"]),
    },
)
def test_a_service_without_a_workload(story, count, pods, seconds, answer):
    front, _, _ = ingress(story), service(story), endpoints(story, pods)
    if count is not None:
        workload(story, count=count)
    assert story.wait(seconds).answer(front) == answer
