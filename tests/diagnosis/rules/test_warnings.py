"""An Event is listed once the state that it explains has lasted, or if the root is unhealthy anyway."""

from tests.diagnosis.story import replicas
from tests.support.objects import Replayed


def mounting(story):
    job = story.add("Job", "train", status={"active": 1})
    pod = story.pod("p", job).pending()
    return job, pod, pod.warn("FailedMount", 'secret "hub" not found')


def test_it_counts_after_a_minute_once_and_until_the_pod_runs(story):
    job, pod, _ = mounting(story)
    assert story.wait(59).answer(job) == ["Progressing"]
    assert story.wait(1).answer(job) == ["Progressing", "p FailedMount"]

    pod.warn("FailedMount", "timed out")
    pod.warn("FailedMount", "timed out", type="DELETED")
    assert (len(story.wait(500).told(job)), story.record(job)["causes"][0]["message"]) == (2, "timed out")
    pod.run()
    assert story.answer(job) == ["Progressing"]


def test_it_counts_at_once_if_the_root_is_degraded_anyway(story):
    job, _, _ = mounting(story)
    story.pod("q", job).pending("ErrImagePull")
    assert (story.answer(job), story.record(job)["causes_total"]) == (
        ["Degraded", "q ErrImagePull", "p FailedMount"],
        2,
    )


def test_a_list_from_kubectl_is_explained_as_far_as_its_own_times_prove(story):
    job, pod, _ = mounting(story)
    web, _, (server,) = story.service()
    story.wait(10), server.ready(False), web.set(**replicas(1, 0))
    for pause, answers in ((30, [[], []]), (60, [["FailedMount"], ["NotReady"]])):
        story.wait(pause), pod.warn("FailedMount", "again")
        items = list({one["object"]["metadata"]["uid"]: one["object"] for one in story.events}.values())
        current = Replayed([{"apiVersion": "v1", "kind": "List", "items": items}]).current.values()
        causes = {one["resource"]["name"]: [cause["reason"] for cause in one["causes"]] for one in current}
        assert [causes[job.name], causes[web.name]] == answers


def test_a_state_that_passes_within_a_minute_is_never_told(story):
    job, pod, _ = mounting(story)
    story.wait(59), pod.run()
    assert [data["causes"] for data in story.wait(600).told(job)] == [[]]


def test_only_the_pods_whose_state_has_lasted_are_listed(story):
    job, _, _ = mounting(story)
    story.wait(30).pod("q", job).pending().warn("FailedMount", "timed out")
    assert story.wait(30).answer(job) == ["Progressing", "p FailedMount"]
    assert story.wait(30).answer(job) == ["Progressing", "p FailedMount", "q FailedMount"]
