"""The first failure, and crashes that leave no trace."""

import pytest

from tests.diagnosis.story import at, condition

FAILED = {"conditions": [condition("Failed")]}


@pytest.mark.parametrize("deleted", [False, True])
def test_the_first_of_many_ranks_to_fail_comes_first(story, deleted):
    job, ranks = story.training(30)
    story.wait(100)
    culprit = ranks.pop(7).fail(134, message="uncorrectable ECC error " + "x" * 300)
    story.wait(5)
    for rank in ranks:
        rank.fail(137, "OOMKilled")
    for rank in (culprit, *ranks) if deleted else ():
        rank.terminate().delete()
    record = story.record(job.set(status=FAILED))

    assert (len(record["causes"]), record["causes_total"]) == (10, 30)
    assert record["causes"][0] == {
        "kind": "Pod",
        "name": "rank-7",
        "reason": "ContainerFailed",
        "message": "exit code 134: uncorrectable ECC error " + "x" * 73 + " ... " + "x" * 98,
        "container": "app",
        "node": "node-8",
        "time": at(100),
        "exit_code": 134,
        "code": "GpuFailed",
        **({"gone": True} if deleted else {"log": "current"}),
    }


@pytest.mark.parametrize(("mode", "first"), [("Indexed", "b Preempted"), ("NonIndexed", "a ContainerFailed")])
def test_time_orders_only_ranks_that_fail_together(story, mode, first):
    job = story.add("Job", "j", spec={"completionMode": mode})
    early, late = story.pod("b", job).run(), story.pod("a", job).run()
    story.wait(10)
    early.disrupt("PreemptionByScheduler")
    story.wait(10)
    late.fail()
    assert story.answer(job.set(status=FAILED))[1] == first


def test_of_the_end_of_a_log_one_line_is_quoted_and_masked(story):
    job, (rank,) = story.training(1, containers=[{"name": "app", "terminationMessagePolicy": "FallbackToLogsOnError"}])
    rank.fail(message="using swordfish\nfatal: bad token=hunter2\nbye\n")
    assert story.record(job)["causes"][0]["message"] == "exit code 1: fatal: bad token=***"


def test_a_restart_in_place_is_told_once_a_minute_and_changes_no_health(story):
    web, _, pods = story.service(count=3)
    for pod, seconds in zip(pods, (1000, 59, 1), strict=True):
        story.wait(seconds)
        pod.restart(137, "OOMKilled").set()

    assert [data["cause"]["name"] for data in story.told(web, "container.failed")] == ["web-0", "web-2"]
    history = [
        (entry["health"], entry["crash"], entry["cause"] and entry["cause"]["reason"])
        for entry in story.record(web)["history"]
    ]
    assert history == [("Healthy", False, None), *[("Healthy", True, "OOMKilled")] * 2]


def test_no_crash_is_told_from_before_first_sight_a_clean_exit_a_deletion_or_a_known_loop(story):
    web, _, (old, clean, leaving, looping) = story.service(count=4)
    story.wait(100)
    old.restart()
    story.now, story.events = 200, []
    for thing in (
        web,
        story.add("ReplicaSet", "web-abc", web, uid=old.metadata["ownerReferences"][0]["uid"]),
        old,
        clean,
        leaving,
        looping,
    ):
        thing.set()
    story.wait(100)
    old.set(), clean.restart(0), leaving.terminate().restart(137), looping.pending("CrashLoopBackOff")
    story.wait(100)
    looping.status["containerStatuses"][0]["restartCount"] = 5
    looping.restart(ready=False)
    assert (story.told(web, "container.failed"), story.record(web)["health"]) == ([], "Degraded")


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


def test_a_failure_is_not_blamed_on_an_attempt_that_was_restarted(story):
    owner = story.add("JobSet", "set")
    restarts(story, owner, [1000] * 8)
    owner.set(status=FAILED)
    assert story.answer(owner) == ["Failed", "try7-1 ContainerFailed", "try7-0 ContainerFailed"]
    assert story.record(owner)["causes_total"] == 2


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


@pytest.mark.parametrize("end", [lambda story, job: story.pod("rank-0", job).run(), lambda story, job: job.set()])
def test_deleting_a_failed_pod_is_no_recovery(story, end):
    job, (rank,) = story.training(1)
    rank.fail()
    story.wait(5)
    rank.terminate().delete()
    assert story.wait(3600).answer(job) == ["Degraded", "rank-0 ContainerFailed"]
    end(story, job)
    assert story.answer(job) == ["Healthy"]


def test_a_failure_that_was_retried_hours_ago_does_not_come_first(story):
    job = story.add("Job", "j", spec={"completionMode": "Indexed", "parallelism": 2}, status={"active": 2})
    first, other = story.pod("a", job).run(), story.pod("b", job).run()
    story.wait(10)
    first.fail()
    retry = story.wait(5).pod("c", job).run()
    story.wait(36000)
    other.fail(137, "OOMKilled")
    story.wait(3)
    retry.fail(), job.set(status={"active": 0, "conditions": [condition("Failed")]})
    assert story.answer(job) == ["Failed", "b OOMKilled", "c ContainerFailed", "a ContainerFailed"]


@pytest.mark.parametrize("crashed_yesterday", [False, True])
def test_ranks_that_loop_in_place_are_explained_by_the_first_exit(story, crashed_yesterday):
    job, pods = story.training(3, restartPolicy="OnFailure")
    if crashed_yesterday:
        story.wait(50), pods[1].restart(), story.wait(86400)
    story.wait(100), pods[2].restart(134)
    for _ in range(3):
        story.wait(10)
        for pod in pods:
            pod.restart(ready=False).pending("CrashLoopBackOff")
    for health in ("Degraded", "Failed"):
        record = story.record(job)
        first = record["causes"][0]
        assert (record["health"], first["name"], first["exit_code"], record["causes_total"]) == (
            health,
            "rank-2",
            134,
            3,
        )
        story.wait(3600), job.set(status={"conditions": [condition("Failed")]})


def test_a_traceback_gives_its_exception(story):
    job = story.add("Job", "j", status={"active": 1})
    frames = 20 * '  File "/app/train.py", line 3, in <module>\n    main()\n'
    story.pod("p", job).run().fail(message=f"Traceback (most recent call last):\n{frames}KeyError: 'lr'\n")
    assert story.record(job)["causes"][0]["message"] == "exit code 1: KeyError: 'lr'"
