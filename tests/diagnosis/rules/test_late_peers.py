"""A job's container that waits for another by failing."""

import pytest

from tests.diagnosis.story import BUG, cases

pytestmark = pytest.mark.usefixtures("recoveries")

NO_HOST = "socket.gaierror: [Errno -2] Name or service not known"
REFUSED = "ConnectionRefusedError: [Errno 111] Connection refused"


def launcher(story, error, runs):
    job = story.job()
    pod = story.pod("launcher", job, spec={"restartPolicy": "OnFailure"}).run()
    for seconds in runs:
        pod.crash_after(seconds), story.wait(1), pod.log(error)
    return job, pod


@cases(
    "error, runs, healths",
    {
        "no such host yet": (NO_HOST, [10] * 5, ["Progressing"]),
        "nobody listens yet": (REFUSED, [10] * 5, ["Progressing"]),
        "it goes on for too long": (NO_HOST, [60] * 6, ["Progressing", "Degraded"]),
        "another error": (BUG, [10] * 5, ["Progressing", "Degraded"]),
    },
)
def test_the_health(story, error, runs, healths):
    job, _ = launcher(story, error, runs)
    assert story.healths(job) == healths


def test_a_back_off_is_part_of_the_wait(story):
    job, pod = launcher(story, NO_HOST, [10] * 4)
    pod.pending("CrashLoopBackOff"), story.wait(40), pod.run()
    assert story.wait(3600).healths(job) == ["Progressing"]


def test_a_server_that_cannot_reach_another_is_in_a_loop(story):
    web, _, (pod,) = story.service()
    pod.crash_after(10).log(REFUSED).crash_after(10).log(REFUSED)
    assert (story.healths(web), story.cause(web, "signature")) == (["Healthy", "Degraded"], ("ConnectionRefused",))
