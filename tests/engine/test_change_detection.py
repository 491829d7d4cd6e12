"""What is held back or counted, so that one thing is told once."""

from tests.diagnosis.story import at, cases, condition, replicas


def alternating(story, pause):
    """A job whose status goes there and back, while its health stays."""
    job = story.add("PyTorchJob", "j")
    for conditions in ([condition("Created")], []):
        story.wait(pause), job.set(status={"conditions": conditions})
    return job


def statuses(story, root):
    return [(data["status"], data["updated"]) for data in story.told(root)]


@cases("pause, told_at", {"within 5 seconds": (1, 6), "later": (7, 14)})
def test_a_return_to_the_status_just_left_waits_to_settle(story, pause, told_at):
    job = alternating(story, pause)
    assert statuses(story.wait(60), job) == [("Starting", at(0)), ("Running", at(pause)), ("Starting", at(told_at))]


def test_a_return_that_does_not_last_is_never_told(story):
    job = alternating(story, 1)
    story.wait(1), job.set(status={"conditions": [condition("Created")]})
    assert statuses(story.wait(60), job) == [("Starting", at(0)), ("Running", at(1))]


def test_a_change_of_health_never_waits(story):
    web, _, _ = story.service()
    for ready in (0, 1, 0):
        story.wait(1), web.set(**replicas(1, ready))
    assert [time for _, time in statuses(story.wait(10), web)] == [at(0), at(1), at(2), at(3)]


@cases(
    "falls, dip, is_flapping",
    {
        "four falls": (4, 5, True),
        "three falls": (3, 5, False),
        "one trouble with brief dips": (4, 4, False),
        "four falls in over ten minutes": (4, 200, False),
    },
)
def test_flapping(story, falls, dip, is_flapping):
    job = story.job()
    pod = story.pod("p", job).pending()
    for _ in range(falls):
        story.wait(dip), pod.pending("ErrImagePull"), story.wait(10), pod.pending()
    assert (story.record(job)["flapping"], len(story.told(job, "flapping"))) == (is_flapping, is_flapping)


def test_a_crash_loop_does_not_flap(story):
    web, _, (pod,) = story.service()
    pod.crash_after(*[30] * 10)
    assert (story.healths(web), story.told(web, "flapping")) == (["Healthy", "Degraded"], [])


def test_a_crash_in_the_history_loses_its_log_with_its_pod_and_that_is_no_event(story):
    web, _, (deleted, kept) = story.service(count=2)
    deleted.crash_after(1000), kept.crash_after(1000), deleted.terminate().delete()
    crashes = [entry["cause"] for entry in story.record(web)["history"] if entry["crash"]]
    logs = [(cause["name"], cause.get("log"), cause.get("gone")) for cause in crashes]
    assert (logs, len(story.told(web))) == ([("web-0", None, True), ("web-1", "previous", None)], 1)
