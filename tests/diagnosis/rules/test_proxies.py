"""A proxy that keeps a finished Pod running."""

import pytest

from tests.diagnosis.story import at


@pytest.mark.parametrize(
    ("code", "beside", "answer"),
    [
        (0, "istio-proxy", ["Degraded", "rank-0 SidecarStillRunning"]),
        (1, "vault-agent", ["Degraded", "rank-0 ContainerFailed"]),
        (0, "trainer", ["Healthy"]),
    ],
)
def test_a_proxy_may_outlive_the_work_for_two_minutes(story, code, beside, answer):
    job, (rank,) = story.training(1)
    story.wait(100)
    rank.end_work(code, beside)
    assert story.wait(119).answer(job) == ["Healthy"]
    assert story.wait(1).answer(job) == answer


def test_it_holds_for_a_plain_job_and_ends_with_the_pod(story):
    job = story.job()
    pod = story.pod("p", job).run()
    story.wait(100), pod.end_work(0, "istio-proxy")
    assert story.wait(120).cause(job, "code", "container", "time") == ("SidecarStillRunning", "istio-proxy", at(100))
    pod.succeed()
    assert story.healths(job) == ["Progressing", "Degraded", "Progressing"]


def test_a_job_whose_work_has_failed_is_degraded_whatever_keeps_its_pod_running(story):
    job = story.job()
    pod = story.pod("p", job).run()
    story.wait(100), pod.end_work(137, "log-shipper")
    assert story.wait(3600).answer(job) == ["Degraded", "p ContainerFailed"]
