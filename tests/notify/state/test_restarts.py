"""A dispatcher that is stopped at any point, and started from what was stored, loses nothing and says nothing twice."""

import json
import random

import pytest

from statusflow import StatusflowError
from statusflow.notify import formatting
from statusflow.notify.bounded_model import BoundedModel
from statusflow.notify.state.notification_log import NotificationLog
from tests.notify.support import Service, failed_job, lose, on_one_node
from tests.notify.world import World
from tests.support.programs import DATA


def a_bad_day(world, **how):
    story = world.story
    web, (node, services) = Service(story), on_one_node(story, 6)
    world.run(10)
    web.crash(), failed_job(story).delete(), lose(node, services), world.run(600, **how)
    web.crash("OOMKilled"), world.run(600, **how)
    node.ready(), web.recover(), [service.recover() for service in services], world.run(4000, **how)
    return sorted(world.titles)


@pytest.mark.sampled(2)
@pytest.mark.parametrize("seed", range(12))
def test_crashes_that_keep_any_first_part_of_a_write_change_nothing(story, seed):
    chance = random.Random(seed)

    def crash(rows):
        return chance.randint(0, len(rows)) if rows and chance.random() < 0.4 else None

    expected = a_bad_day(World(type(story)()))
    assert len(expected) == 3 + 2 + 2 * 3
    assert a_bad_day(World(story), crash=crash) == expected


def test_what_came_and_went_while_it_was_away_is_told_and_a_blip_is_not(story, world):
    web, blip, (node, services) = Service(story), Service(story, "blip"), on_one_node(story, 6, ["ads"])
    world.run(10)
    web.crash(), blip.fail_to_start(), failed_job(story).delete(), lose(node, services), world.run(30, away=True)
    blip.recover(), world.run(300, away=True)
    node.ready(), web.recover(), [service.recover() for service in services], world.run(300, away=True)
    world.run(600)
    assert sorted(world.titles) == [
        "Resolved: Deployment ml/web has recovered",
        "Resolved: the loss of gpu-7 no longer affects workloads of team ads",
        "Warning: Deployment ml/web was Degraded",
        "Warning: Job ml/train has Failed",
        "Warning: gpu-7 was NotReady: 6 workloads of team ads",
    ]


def test_at_the_first_start_the_past_is_no_news(story, world):
    web = Service(story)
    web.fail_to_start(), failed_job(story).delete(), world.run(300, away=True)
    web.recover(), world.run(10, away=True)
    world.run(600), world.restart(), world.run(600)
    assert world.titles == []


def test_nor_does_a_blip_at_the_first_start_bring_the_past_back(story, world):
    web = Service(story)
    web.crash(), world.run(300, away=True), web.recover(), world.run(7200, away=True)
    web.fail_to_start(), world.run(10), web.recover(), world.run(600)
    assert world.titles == []


@pytest.mark.parametrize("by", ["a route", "a label"])
def test_tops_that_become_a_receivers_own_bring_only_what_is_broken_now(story, world, by):
    world.routes = [{"match": {"label": "team=ads"}, "to": "hook"}]
    world.restart()
    services = [Service(story, f"w{n}", "nlp") for n in range(3)]
    world.run(10), [one.crash() for one in services], failed_job(story, labels={"team": "nlp"}).delete(), world.run(300)
    [one.recover() for one in services[1:]], world.run(7200)
    if by == "a route":
        world.routes = [{"match": {"label": ["team=ads", "team=nlp"]}, "to": "hook"}]
        world.restart()
    else:
        [one.root.set(labels={"team": "ads"}) for one in services]
    world.run(600), world.restart(), world.run(600)
    assert world.titles == ["Critical: Deployment ml/w0 is Degraded, not serving"]


def test_a_new_engine_as_with_direct_repeats_nothing_and_notices_what_is_gone(story, world):
    web, gone, job = Service(story), Service(story, "gone"), story.add("Job", "waits", status={"active": 1})
    story.pod("p", job).pending(), world.run(10)
    web.crash(), gone.crash(), failed_job(story), world.run(4000)
    before = len(world.titles)

    latest = {event["object"]["metadata"]["uid"]: event for event in story.events}.values()
    story.events, story.taken = [one for one in reversed(latest) if "gone" not in one["object"]["metadata"]["name"]], 0
    world.new_engine()
    world.model.mark_stale("the API server is away"), world.run(100)
    assert (before, world.titles[before:]) == (5, [])
    world.model.mark_stale(None), world.run(4000)
    assert world.titles[before:] == ["Resolved: Deployment ml/gone was deleted"]


def test_what_format_1_stored_opens_and_is_delivered():
    notifications = NotificationLog("hook", fixture("told-1"))
    assert notifications.started
    assert any(checkpoint.recovered_at for checkpoint in notifications.checkpoints.values())
    assert sorted(formatting.of_notice(notice, None).title for notice in notifications.waiting()) == [
        "Critical: Deployment ml/web is Degraded, not serving",
        "Critical: Job ml/train has Failed",
        "Critical: gpu-7 is NotReady: 2 workloads of team ads",
    ]


def test_what_format_2_stored_opens_and_is_delivered():
    notifications = NotificationLog("hook", fixture("told-2"))
    assert notifications.started
    assert notifications.covered.total() == 2
    assert sorted(formatting.of_notice(notice, None).title for notice in notifications.waiting()) == [
        "Critical: Too many to tell one by one: 2 incidents",
        "Critical: gpu-7 is NotReady: 2 workloads of team ads",
        "Silenced: Job ml/train has Failed",
    ]


def fixture(name):
    rows = map(json.loads, (DATA / "formats" / f"{name}.jsonl").read_text().splitlines())
    return {row["key"]: json.dumps(row["value"]).encode() for row in rows}


@pytest.mark.parametrize(
    ("value", "said"), [(b'{"row": "new", "format": 3}', "a later release"), (b"{", "not one that")]
)
def test_a_row_that_cannot_be_read_stops_it(value, said):
    with pytest.raises(StatusflowError, match=said):
        NotificationLog("hook", {"hook/thread/x": value})


def test_after_the_state_is_lost_a_pager_is_left_with_no_open_alert(story):
    world = World(story, is_pager=True)
    (node, services), web, stays = on_one_node(story, 6), Service(story), Service(story, "stays")
    world.run(10), lose(node, services), web.crash(), stays.crash(), failed_job(story), world.run(100)
    assert len(world.held_open) == 6

    node.ready(), web.recover(), [service.recover() for service in services], world.run(300, away=True)
    world.stored = {}
    world.restart(), world.run(100)
    assert len(world.held_open) == 3  # `stays`, the job, and the summary of these two
    stays.recover(), world.run(4000)
    assert world.held_open == set()


def test_a_clean_first_start_wakes_nobody(story):
    world = World(story, is_pager=True)
    Service(story), world.run(100)
    assert world.woken_by == []


@pytest.mark.parametrize("kept", ["nothing", "what it had before"])
@pytest.mark.parametrize("broken", ["one workload", "a storm", "a cluster", "the workers"])
def test_a_page_that_was_never_stored_is_resolved_by_the_next_process(story, kept, broken):
    world = World(story, is_pager=True)
    services = [Service(story, f"w{n}") for n in range({"one workload": 1, "a storm": 25}.get(broken, 0))]
    world.beating = {None, "default"}
    world.run(10)
    on_disk = {} if kept == "nothing" else dict(world.stored)
    world.beating -= {"a cluster": {"default"}, "the workers": {None}}.get(broken, set())
    [service.fail_to_start() for service in services], world.run(200)
    assert len(world.held_open) == 1

    world.stored, world.beating = on_disk, {None, "default"}
    [service.recover() for service in services], world.run(30, away=True), world.run(30)
    assert (len(world.woken_by), world.held_open) == (1, set())


@pytest.mark.slow
def test_runs_that_are_forgotten_take_no_room_and_are_not_told_again(story):
    world, jobs = World(story, model=lambda: BoundedModel(20), digest_after=0), []
    world.run(10)
    for number in range(100):
        jobs.append(failed_job(story, f"job{number}")), world.run(400)
    assert len(world.model) <= 20
    assert len(world.stored) <= 20 + 10 + 1

    [job.delete() for job in jobs], world.run(100)
    world.read_all_again(), world.run(4000)
    opened = [notice.alert.key for notice in world.heard if notice.step != "resolved"]
    assert (len(opened), len(set(opened)), world.held_open) == (100, 100, set())


def test_a_top_that_has_left_an_alert_has_none_even_before_the_alert_is_saved():
    notifications = NotificationLog("hook", fixture("told-1"))
    tracked = next(one for one in notifications.alerts.values() if one.is_open and one.members)
    top = next(iter(tracked.members))
    assert notifications.alert_of(top) is tracked

    del tracked.members[top]

    assert notifications.alert_of(top) is None
