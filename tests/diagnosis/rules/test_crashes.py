"""A crash that would leave no trace is announced."""

import pytest

from tests.diagnosis.story import CUDA_OOM, at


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


def test_a_reboot_is_no_crash(story):
    web, _, (pod,) = story.service()
    pod.crash_after(1000, code=255, reason="Unknown")
    assert story.told(web, "container.failed") == []


def test_a_bare_pod_is_degraded_by_its_own_status_until_it_is_ready_again(story):
    pod = story.pod("p", None).run()
    story.wait(1000), pod.restart(ready=False), story.wait(10), pod.ready()
    assert story.healths(pod) == ["Healthy", "Degraded", "Healthy"]


def test_a_crash_is_announced_again_once_a_loop_is_over(story):
    web, _, (pod,) = story.service()
    pod.crash_after(5, 5), story.wait(7 * 86400), pod.crash_after(10, code=137, reason="OOMKilled")
    assert story.told(web, "container.failed")[-1]["cause"]["reason"] == "OOMKilled"


def test_a_crash_marks_the_record_for_an_hour_and_the_end_makes_no_event(story, recoveries):
    web, _, (first, second) = story.service(count=2)
    story.wait(1000), first.restart(), story.wait(10), second.restart(137, "OOMKilled")
    crash, told = story.wait(3599).record(web)["recent_crash"], len(story.told(web, ""))
    assert (crash["name"], crash["reason"], crash["node"], crash["time"]) == ("web-1", "OOMKilled", "node-2", at(1010))
    story.wait(1), second.set()
    assert (story.record(web)["recent_crash"], len(story.told(web, ""))) == (None, told)


@pytest.mark.parametrize(("age", "is_marked"), [(3599, True), (3600, False)])
def test_a_first_look_marks_a_crash_by_its_own_time(story, age, is_marked):
    web, maker, (latest, earlier) = story.service(count=2)
    story.wait(1000), earlier.restart(), story.wait(10), latest.restart(), story.wait(age)
    story.events = []
    for thing in (latest, earlier, maker, web):
        thing.set()
    crash = story.record(web)["recent_crash"]
    assert (crash and crash["name"], story.told(web, "container.failed")) == ("web-0" if is_marked else None, [])


def test_the_mark_gains_the_log_and_outlasts_its_pod(story, recoveries):
    web, _, (pod, _) = story.service(count=2)
    story.wait(1000), pod.restart().log(CUDA_OOM)
    assert story.record(web)["recent_crash"]["log"] == "previous"
    story.wait(10), pod.terminate()
    assert "log" not in story.record(web)["recent_crash"]
    crash = pod.delete().story.record(web)["recent_crash"]
    assert (crash["exception"].rpartition(".")[2], crash["gone"]) == ("OutOfMemoryError", True)


def test_the_mark_ends_although_the_nodes_clock_is_ahead(story):
    web, _, (pod,) = story.service()
    story.wait(1000), pod.restart(finishedAt=at(90000))
    assert story.record(web)["recent_crash"]
    assert story.wait(3600).record(web)["recent_crash"] is None


@pytest.mark.parametrize("order", [1, -1])
def test_the_mark_of_two_crashes_in_one_second_does_not_depend_on_their_order(story, order):
    web, _, pods = story.service(count=2)
    story.wait(1000)
    for pod in pods[::order]:
        pod.restart()
    assert story.record(web)["recent_crash"]["name"] == "web-1"
