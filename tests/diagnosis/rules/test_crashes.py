"""A crash that would leave no trace is announced."""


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
