"""A Pod that cannot run makes its root Degraded."""

import pytest

from tests.diagnosis.story import cases, condition, replicas


@pytest.mark.parametrize("kind", ["Deployment", "StatefulSet", "DaemonSet", "Job", "JobSet", "Workflow", "Widget"])
def test_it_holds_for_every_kind_until_the_pod_runs(story, kind):
    root = story.add(kind, "x")
    pod = story.pod("p", story.add("ReplicaSet", "x-abc", root) if kind == "Deployment" else root)
    pod.pending("CreateContainerConfigError")
    assert story.answer(root) == ["Degraded", "p CreateContainerConfigError"]
    pod.run()
    assert "Degraded" not in story.answer(root)


@cases(
    "waiting, code",
    {
        "no such image": ("ImagePullBackOff", "ImagePullFailed"),
        "an invalid name": ("InvalidImageName", "InvalidImageName"),
        "a Secret lacks a key": ("CreateContainerConfigError", "CannotStart"),
        "no such command": ("RunContainerError", "RunContainerError"),
    },
)
def test_the_cause_has_the_kubelets_word_a_code_and_the_revision(story, waiting, code):
    web, maker, _ = story.service()
    story.pod("new", maker, labels={"pod-template-hash": "def"}).pending(waiting)
    assert story.serving(web) == ("Degraded", True)
    assert story.cause(web, "reason", "code", "revision", "log", "gone") == (waiting, code, "def", None, None)


@cases(
    "state",
    {
        "being created": lambda pod: pod.pending(),
        "initializing": lambda pod: pod.pending("PodInitializing"),
        "loading": lambda pod: pod.run(ready=False),
        "without a Node": lambda pod: pod.unschedulable(),
        "being deleted": lambda pod: pod.terminate().pending("ErrImagePull"),
    },
)
def test_a_pod_that_is_on_its_way_breaks_nothing(story, state):
    web, maker, _ = story.service()
    web.set(**replicas(2, 1)), state(story.pod("new", maker))
    assert story.wait(600).healths(web) == ["Healthy", "Progressing"]


@cases(
    "kind, spec, status, health",
    {
        "a paused Deployment": ("Deployment", {"paused": True}, {}, "Degraded"),
        "a paused Rollout": ("Rollout", {}, {"phase": "Paused"}, "Degraded"),
        "a suspended Job": ("Job", {"suspend": True}, {"conditions": [condition("Suspended")]}, "Suspended"),
    },
)
def test_a_pause_is_no_excuse_but_a_suspension_is(story, kind, spec, status, health):
    root = story.add(kind, "x", spec=spec, status=status)
    story.pod("p", story.add("ReplicaSet", "x-abc", root) if kind != "Job" else root).pending("ErrImagePull")
    assert story.record(root)["health"] == health
