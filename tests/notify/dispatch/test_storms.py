"""No receiver is buried: past a rate it gets digests, and one that is away is not owed a message for each incident."""

import pytest

from tests.notify.support import Service, failed_job, notices, told
from tests.notify.world import World


def fleet(story, count):
    return [Service(story, f"w{n}") for n in range(count)]


@pytest.mark.slow
def test_a_storm_is_one_digest_and_the_next_failure_does_not_wait(story):
    services, late = fleet(story, 300), Service(story, "late")
    story.wait(100)
    for number, service in enumerate(services):
        service.fail_to_start(), number % 10 or story.wait(1)
    story.wait(35), late.fail_to_start(), story.wait(300)
    for number, service in enumerate(services):
        service.recover(), number % 10 or story.wait(1)
    story.wait(300)
    assert told(story) == [
        (160, "Critical: Too many to tell one by one: 300 incidents"),
        (225, "Critical: Deployment ml/late is Degraded, not serving"),
        (555, "Resolved: all that was summed up at 2026-03-02 09:02:40 UTC is over"),
    ]


def test_a_digest_tells_when_most_of_it_is_over(story, world):
    services = fleet(story, 50)
    world.run(10), [one.fail_to_start() for one in services], world.run(100)
    [one.recover() for one in services[1:]], world.run(100), services[0].recover(), world.run(100)
    assert [(notice.step, notice.alert.is_summary, notice.alert.overall_title) for notice in world.heard[1:]] == [
        ("updated", True, "1 incident still open"),
        ("resolved", False, ""),
        ("resolved", True, "1 incident still open"),
    ]
    assert world.heard[2].is_unopened


@pytest.mark.slow
def test_a_steady_stream_of_warnings_becomes_digests_and_leaves_critical_news_alone(story):
    web = Service(story)
    for number in range(360):
        story.wait(10), failed_job(story, f"job{number}"), number == 200 and web.fail_to_start()
    found = [notice for _, notice in notices(story.events + story.wait(400).events[-1:])]
    assert sum(notice.alert.incident.total for notice in found) == 361
    assert len(found) <= 7 * (20 + 2)
    assert (2070, "Critical: Deployment ml/web is Degraded, not serving") in told(story)


def test_a_warning_in_a_digest_is_told_once_it_stops_serving(story, world):
    services = [Service(story, f"w{n}", count=2) for n in range(30)]
    world.run(10), [one.fail_to_start() for one in services], world.run(100)
    services[0].count = 1
    services[0].others[0].pending("ErrImagePull"), services[0].fall(), world.run(100)
    assert world.titles == [
        "Warning: Too many to tell one by one: 30 incidents",
        "Critical: Deployment ml/w0 is Degraded, not serving",
    ]


def test_a_receiver_can_ask_for_every_incident(story):
    world = World(story, digest_after=0)
    services = fleet(story, 30)
    world.run(10), [one.fail_to_start() for one in services], world.run(100)
    assert [notice.step for notice in world.heard] == 30 * ["opened"]


def test_what_is_out_of_date_is_dropped_before_it_is_sent(story, world):
    over, relapsed, changed = (Service(story, name) for name in ("over", "relapsed", "changed"))
    world.run(10), relapsed.fail_to_start(), changed.fail_to_start(), world.run(100)
    world.is_listening = False
    over.fail_to_start(), relapsed.recover(), changed.crash(), world.run(200)
    over.recover(), relapsed.fail_to_start(), changed.crash("OOMKilled"), world.run(200)
    world.is_listening = True
    world.restart(), world.run(5)
    heard = {notice.alert.labels["name"]: notice for notice in world.heard[2:]}
    assert sorted(notice.step for notice in world.heard[2:]) == ["opened", "resolved", "updated"]
    assert heard["over"].is_unopened
    assert heard["changed"].alert.incident.roots[0].causes[0].reason == "OOMKilled"


@pytest.mark.slow
def test_the_queue_of_a_dead_receiver_has_a_bound_and_the_rest_is_one_digest_when_it_returns(story, world):
    world.run(10)
    world.is_listening = False
    for number in range(200):
        failed_job(story, f"job{number}"), world.run(60)
    assert world.state.notifications.backlog == 50

    world.is_listening = True
    world.run(10)
    assert world.titles[-1] == "Warning: Too many to tell one by one: 150 incidents"


def test_a_pager_is_not_woken_for_what_is_over(story):
    world, web = World(story, is_pager=True), Service(story)
    world.run(10), web.fail_to_start(), world.run(300, away=True), web.recover(), world.run(100, away=True)
    world.run(300)
    assert world.woken_by == []


def test_a_dry_run_resolves_nothing_that_is_still_broken_at_its_end(story):
    web, hook = Service(story), {"type": "webhook", "url_env": "UNSET", "secret_env": "UNSET"}
    story.wait(100), failed_job(story), story.wait(3590), web.fail_to_start(), story.wait(1)
    assert [notice.step for _, notice in notices(story.events, receivers={"hook": hook})] == ["opened", "opened"]
