"""Pods that keep failing and being replaced."""

import pytest

from tests.diagnosis.story import FAILED, cases, condition, replicas

OWN_LIMIT = 'Usage of EmptyDir volume "tmp" exceeds the limit "1Gi".'


def restarts(story, owner, pauses, how=lambda pod: pod.fail()):
    """Each attempt has two ranks, of which the second fails first."""
    for attempt, pause in enumerate(pauses):
        job = story.add("Job", "ranks", owner, status={"active": 2})
        ranks = [story.pod(f"try{attempt}-{n}", job).run() for n in range(2)]
        story.wait(pause)
        how(ranks[1])
        story.wait(2)
        ranks[0].fail()
        for thing in (*ranks, job):
            thing.delete()
        story.wait(1)


def test_three_rounds_are_a_loop_until_the_next_attempt_has_run_twice_as_long(story):
    owner = story.add("JobSet", "set")
    restarts(story, owner, [100, 100, 100])
    assert story.answer(owner) == ["Degraded", "try2-1 ContainerFailed"]
    story.pod("try3-0", story.add("Job", "ranks", owner, status={"active": 2})).run()
    assert story.wait(199).healths(owner) == ["Progressing", "Degraded"]
    assert story.wait(1).answer(owner) == ["Progressing"]


@pytest.mark.parametrize(
    ("pauses", "how"),
    [
        ([100, 100], lambda pod: pod.fail()),
        ([100, 700, 700, 700], lambda pod: pod.fail()),
        ([100] * 4, lambda pod: pod.disrupt("PreemptionByScheduler")),
        ([100] * 4, lambda pod: pod.disrupt("TerminationByKubelet").fail()),
        ([100] * 4, lambda pod: pod.terminate()),
    ],
    ids=["two", "far apart", "preempted", "shut down", "rolled out"],
)
def test_other_restarts_are_no_loop(story, pauses, how):
    owner = story.add("JobSet", "set")
    restarts(story, owner, pauses, how)
    assert story.healths(owner) == ["Progressing"]


@pytest.mark.parametrize(("attempts", "healths"), [(2, ["Progressing"]), (3, ["Progressing", "Degraded"])])
def test_a_plain_job_is_degraded_from_its_third_failure(story, attempts, healths):
    job = story.add("Job", "j", status={"active": 1})
    for attempt in range(attempts):
        pod = story.pod(f"try{attempt}", job).run()
        story.wait(20)
        pod.fail()
    assert (story.healths(job), story.told(job, "container.failed")) == (healths, [])


@pytest.mark.slow
def test_a_failure_is_not_blamed_on_an_attempt_that_was_restarted(story):
    owner = story.add("JobSet", "set")
    restarts(story, owner, [1000] * 8)
    owner.set(status=FAILED)
    assert story.answer(owner) == ["Failed", "try7-1 ContainerFailed", "try7-0 ContainerFailed"]
    assert story.record(owner)["causes_total"] == 2


def evictions(story, count, message=OWN_LIMIT):
    web, maker, _ = story.service()
    for number in range(count):
        pod = story.pod(f"try{number}", maker, labels={"pod-template-hash": "abc"}).run()
        story.wait(100), pod.evict(message), story.wait(1)
    return web, maker


@cases(
    "count, message, health",
    {
        "once for its own limit": (1, OWN_LIMIT, "Healthy"),
        "twice for its own limit": (2, OWN_LIMIT, "Degraded"),
        "for the Node's sake": (3, "The node was low on resource: memory.", "Healthy"),
    },
)
def test_a_service_loops_from_its_second_eviction(story, count, message, health):
    web, _ = evictions(story, count, message)
    assert story.record(web)["health"] == health


@cases("revision, health", {"a new revision": ("def", "Healthy"), "the same revision": ("abc", "Degraded")})
def test_a_new_revision_that_serves_ends_the_loop_at_once(story, revision, health):
    web, maker = evictions(story, 2)
    story.pod("next", maker, labels={"pod-template-hash": revision}).pending().run()
    assert story.record(web)["health"] == health


@cases(
    "end, health",
    {
        "a retry succeeds": (lambda story, job: story.pod("last", job).run().succeed(), "Progressing"),
        "a retry only runs": (lambda story, job: story.pod("last", job).run(), "Degraded"),
        "no retry comes for ten minutes": (lambda story, job: story.wait(600), "Progressing"),
    },
)
def test_what_ends_a_jobs_loop(story, end, health):
    job = story.job()
    for attempt in range(3):
        pod = story.pod(f"try{attempt}", job).run()
        story.wait(20), pod.fail(), story.wait(10)
    end(story, job)
    assert story.record(job)["health"] == health


def test_pods_that_fail_before_any_replacement_has_started_count_once(story):
    job = story.job(parallelism=5)
    for pod in [story.pod(f"p{number}", job).run() for number in range(5)]:
        story.wait(20), pod.fail()
    assert story.healths(job) == ["Progressing"]


def test_three_independent_pods_that_fail_once_after_hours_are_no_loop(story):
    job = story.job(parallelism=20, completions=20)
    pods = [story.pod(f"p{number}", job).run() for number in range(20)]
    story.wait(36000)
    for pod in pods[:3]:
        story.wait(300), pod.fail(), story.wait(10).pod(f"{pod.name}-retry", job).run()
    assert story.healths(job) == ["Progressing"]


def test_a_work_queue_in_which_one_pod_of_ten_fails_is_no_loop(story):
    job, running = story.job(parallelism=30, completions=1000), []
    for number in range(70):
        running.append(story.wait(5).pod(f"p{number}", job).run())
        if number >= 30:
            oldest = running.pop(0)
            oldest.succeed() if number % 10 else oldest.fail()
    assert story.healths(job) == ["Progressing"]


def test_a_custom_kinds_servers_loop_from_their_second_eviction_too(story):
    widget = story.add("Widget", "w", status={"conditions": [condition("Ready")]})
    for number in range(2):
        pod = story.wait(1).pod(f"try{number}", widget, spec={"restartPolicy": "Always"}).run()
        story.wait(100), pod.evict(OWN_LIMIT)
    assert story.record(widget)["health"] == "Degraded"


def test_scaling_to_zero_ends_the_loop(story):
    web, _ = evictions(story, 2)
    assert story.answer(web.set(**replicas(0, 0))) == ["Healthy"]


@cases("limit, health", {"it has given up": (2, "Progressing"), "it tries again": (3, "Degraded")})
def test_a_third_failure_is_a_loop_only_if_the_job_retries_it(story, limit, health):
    job = story.job(backoffLimit=limit)
    for number in range(3):
        pod = story.wait(10).pod(f"try{number}", job).run()
        story.wait(5), pod.fail()
    assert story.record(job)["health"] == health
