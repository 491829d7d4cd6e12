"""The Events that fit the present state of a Pod that is not ready."""

import pytest

from tests.diagnosis.story import at, cases


def mounting(story):
    job = story.add("Job", "train", status={"active": 1})
    pod = story.pod("p", job).pending()
    return job, pod, pod.warn("FailedMount", 'secret "hub" not found')


def test_the_other_api_says_the_same(story):
    job, _, sent = mounting(story)
    body = sent["object"]
    body |= {"apiVersion": "events.k8s.io/v1", "regarding": body.pop("involvedObject"), "note": body.pop("message")}
    body |= {"eventTime": body.pop("firstTimestamp"), "series": {"lastObservedTime": body.pop("lastTimestamp")}}
    assert story.wait(60).record(job)["causes"][0]["message"] == 'secret "hub" not found'


@pytest.mark.parametrize("change", [{"type": "Normal"}, {"involvedObject": {"kind": "Pod", "name": "p", "uid": "old"}}])
def test_a_normal_event_or_a_namesakes_explains_nothing(story, change):
    job, _, sent = mounting(story)
    sent["object"] |= change
    assert story.wait(600).answer(job) == ["Progressing"]


def test_it_may_come_before_its_pod(story):
    job, _, _ = mounting(story)
    story.events.reverse()
    assert story.wait(60).answer(job) == ["Progressing", "p FailedMount"]


def test_a_long_download_is_not_blamed_on_a_mount_that_has_since_worked(story):
    job, pod, _ = mounting(story)
    story.wait(5)
    pod.set(status={"initContainerStatuses": [{"name": "fetch", "state": {"running": {"startedAt": at(5)}}}]})
    assert [data["causes"] for data in story.wait(600).told(job)] == [[]]


@cases(
    "reason, message, code, subject",
    {
        "no ConfigMap": (
            "FailedMount",
            'configmap "conf" not found',
            "MissingObject",
            {"kind": "ConfigMap", "name": "conf"},
        ),
        "no Secret": ("FailedMount", 'secrets "hub" not found', "MissingObject", {"kind": "Secret", "name": "hub"}),
        "no key": ("FailedMount", "configmap references non-existent config key: a", "MissingObject", None),
        "no path": ("FailedMount", "hostPath type check failed: /data", "MountRefused", None),
        "a volume in use": ("FailedAttachVolume", "Multi-Attach error", "VolumeFailed", None),
        "no network": ("FailedCreatePodSandBox", "no IP addresses available", "SandboxFailed", None),
        "any other": ("DNSConfigForming", "Nameserver limits were exceeded", "PodEvent", None),
    },
)
def test_its_code_and_subject(story, reason, message, code, subject):
    job = story.job()
    story.pod("p", job).pending().warn(reason, message)
    assert story.wait(60).cause(job, "reason", "code", "subject") == (reason, code, subject)


@cases(
    "state, reason, container, causes",
    {
        "a probe of the container that is not ready": (lambda pod: pod.run(False), "Unhealthy", "app", ["p Unhealthy"]),
        "a probe of another container": (lambda pod: pod.run(False), "Unhealthy", "proxy", []),
        "a probe's warning": (lambda pod: pod.run(False), "ProbeWarning", "app", []),
        "the Pod is ready": (lambda pod: pod.run(), "Unhealthy", "app", []),
        "the Pod is being deleted": (lambda pod: pod.run(False).terminate(), "Unhealthy", "app", []),
        "the Pod has a cause itself": (lambda pod: pod.unschedulable(), "FailedScheduling", None, ["p Unschedulable"]),
        "the Pod has a Node by now": (lambda pod: pod.pending(), "FailedScheduling", None, []),
    },
)
def test_it_counts_only_if_it_fits(story, state, reason, container, causes):
    job = story.job()
    state(story.pod("p", job)).warn(reason, "Readiness probe failed: 503", container)
    assert story.wait(60).answer(job) == ["Progressing", *causes]


def test_a_failing_probe_hides_other_events_and_points_to_the_log(story):
    job = story.job()
    pod = story.pod("p", job).run(ready=False)
    pod.warn("DNSConfigForming", "too many"), pod.warn("Unhealthy", "Readiness probe failed: 503", "app")
    assert (story.wait(60).answer(job), story.cause(job, "log")) == (["Progressing", "p Unhealthy"], ("current",))


VAGUE = "Unable to attach or mount volumes: unmounted volumes=[hub]: timed out waiting for the condition"


@cases("said", {"the error first": ["nfs: access denied", VAGUE], "the error last": [VAGUE, "nfs: access denied"]})
def test_a_wait_that_ran_out_does_not_hide_the_error_of_a_mount(story, said):
    job = story.job()
    pod = story.pod("p", job).pending()
    for message in said:
        story.wait(60), pod.warn("FailedMount", message)
    assert [cause["message"] for cause in story.record(job)["causes"]] == ["nfs: access denied"]
