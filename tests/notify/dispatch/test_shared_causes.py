"""What each team hears of a cause that many workloads share."""

import pytest

from statusflow.notify import formatting
from tests.diagnosis.story import at
from tests.notify.support import CHAT, TEAMS, Service, fail_job, failed_job, notices, running_job, told


@pytest.mark.slow
def test_each_team_hears_of_its_share_once_and_the_end_has_its_true_start_end_and_size(story):
    services = [Service(story, f"w{n}", TEAMS[n % 2]) for n in range(30)]
    story.wait(100)
    for service in services:
        service.fail_to_pull(), story.wait(10)
    for service in services:
        service.recover(), story.wait(20)
    story.wait(100)

    found = [notice for _, notice in notices(story.events)]
    assert [formatting.of_notice(notice, None).title for notice in found] == [
        "Critical: Registry hub.example.com is unavailable: 4 workloads of team ads",
        "Critical: Registry hub.example.com is unavailable: 4 workloads of team nlp",
        "Resolved: Registry hub.example.com no longer affects workloads of team ads",
        "Resolved: Registry hub.example.com no longer affects workloads of team nlp",
    ]
    ended = found[2].alert.incident
    assert (ended.since, ended.ended, ended.total, ended.teams) == (at(100), at(960), 15, ["ads"])


def test_a_sweep_is_told_at_its_first_failure_and_once_more_with_its_size(story):
    jobs = [running_job(story, f"lr-{n}") for n in range(12)]
    for job in jobs:
        story.wait(10), fail_job(job)
    story.wait(7200)
    assert told(story) == [
        (13, "Warning: Job ml/lr-0 has Failed"),
        (180, "Update: Sweep ml/lr-* fails with OOMKilled, exit code 137: 12 runs"),
    ]


@pytest.mark.slow
def test_a_sweep_that_goes_on_keeps_a_small_row_and_its_true_size(story, world):
    world.run(10)
    for number in range(200):
        failed_job(story, f"lr-{number}"), world.run(5)
    assert max(map(len, world.stored.values())) < 40_000
    world.restart(), world.run(4000)
    assert [(notice.step, notice.alert.incident.total) for notice in world.heard] == [
        ("opened", 2),
        ("resolved", 200),
    ]


def test_a_workload_that_recovered_and_breaks_in_another_way_is_news(story, world):
    first, second = Service(story, "first"), Service(story, "second")
    world.run(10), first.fail_to_pull(), second.fail_to_pull(), world.run(100)
    first.recover(), world.run(300), first.crash(), world.run(100), second.recover(), world.run(100)
    assert world.titles == [
        "Critical: Registry hub.example.com is unavailable: 2 workloads",
        "Critical: Deployment ml/first is Degraded, not serving",
        "Resolved: Registry hub.example.com no longer affects workloads",
    ]
    assert world.heard[-1].alert.incident.total == 2


def test_a_workload_that_stays_broken_does_not_hide_the_next_outage(story, world):
    stays, *others = (Service(story, f"w{n}") for n in range(3))
    world.run(10), stays.fail_to_pull(), world.run(100), stays.crash(), world.run(600)
    [one.fail_to_pull() for one in others], world.run(100)
    assert world.titles[-1] == "Critical: Registry hub.example.com is unavailable: 2 workloads"


def test_routes_exclude_and_go_by_fault_and_reason_even_for_a_job_that_is_gone(story):
    prod, dev = Service(story, namespace="prod"), Service(story, namespace="dev-a")
    story.wait(100), prod.fail_to_pull(), dev.crash(), failed_job(story).delete(), story.wait(100)
    routes = {
        "platform": {"fault": "infrastructure"},
        "memory": {"reason": "OOMKilled", "health": "Failed"},
        "pager": {"namespace": "!dev-*", "severity": "critical"},
        "chat": {"severity": "!critical"},
    }
    given = {
        "receivers": dict.fromkeys(routes, CHAT),
        "routes": [{"match": one, "to": to} for to, one in routes.items()],
    }
    heard = {(to, notice.alert.labels["namespace"]) for to, notice in notices(story.events, **given) if to in routes}
    assert heard == {("platform", "prod"), ("pager", "prod"), ("memory", "ml"), ("chat", "ml")}


def test_a_cause_that_is_over_is_told_in_the_past_beside_the_one_that_followed(story, world):
    well, broken, slow = (Service(story, name) for name in ("well", "broken", "slow"))
    story.wait(100), well.fail_to_pull(), broken.fail_to_pull(), slow.fail_to_pull(), world.run(100)
    well.recover(), broken.crash("OOMKilled"), world.run(100)
    update = formatting.of_notice(world.heard[-1], None)
    assert update.title == "Update: Registry hub.example.com is unavailable: 3 workloads; 1 now has OOMKilled"
    assert update.facts["Cause"].startswith("OOMKilled")

    slow.recover(), world.run(100)
    titles = [incident.title for incident in world.listed()]
    assert titles == ["Registry hub.example.com was unavailable: 3 workloads; 1 now has OOMKilled"]
