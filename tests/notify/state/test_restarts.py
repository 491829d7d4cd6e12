"""A dispatcher that is stopped at any point, and started from what was stored, loses nothing and says nothing twice."""

import json
import random

import pytest

from statusflow import StatusflowError, custom_rules, settings
from statusflow.engine.local import LocalEngine
from statusflow.ingest.envelopes.decode import decode
from statusflow.model.wire import encode_json
from statusflow.notify import config, formatting
from statusflow.notify.dispatch import dispatcher
from statusflow.notify.service import make_receiver_states
from statusflow.notify.state.notification_log import MAX_OUTBOX, NotificationLog
from statusflow.records.read_model import ReadModel
from statusflow.sources.engine_feed import EngineFeed
from tests.notify.support import Service, failed_job, lose, on_one_node, take_events
from tests.support.objects import START
from tests.support.programs import DATA

SETTINGS = settings.load(receivers={"hook": {"type": "webhook", "url_env": "UNSET", "secret_env": "UNSET"}})
FIXTURE = DATA / "formats" / "told-1.jsonl"


class World:
    """An engine that goes on, and a notifier that comes and goes."""

    def __init__(self, story):
        self.story, self.stored, self.heard, self.is_listening = story, {}, [], True
        self.routes = []
        self.new_engine()

    def new_engine(self):
        self.engine, self.model = LocalEngine(SETTINGS.policy(), custom_rules.load([]), "default"), ReadModel()
        self.feed = EngineFeed(self.engine, self.model)
        self.restart()

    def restart(self):
        routed = SETTINGS.model_copy(update={"routes": self.routes})
        self.tops, (self.state,) = make_receiver_states(routed, config.load(routed), self.model, self.stored)

    def run(self, seconds, *, away=False, crash=lambda rows: None):
        """`crash` gives how many of a step's rows are stored before the process dies, or None."""
        for event in take_events(self.story):
            self.engine.receive(decode(encode_json(event)), START + self.story.now)
        for _ in range(seconds // 5):
            self.story.now += 5
            self.engine.advance(START + self.story.now), self.feed.catch_up()
            if not away:
                self.tops.refresh(), dispatcher.step(self.state, START + self.story.now)
                self._save(crash) and self._deliver()
        if away:
            self.restart()

    def _save(self, crash=lambda rows: None):
        rows = list(self.state.notifications.take_unsaved().items())
        kept = crash(rows)
        self.stored = {key: row for key, row in (self.stored | dict(rows[:kept])).items() if row}
        return kept is None or self.restart()

    def _deliver(self):
        while self.is_listening and (notice := next(self.state.notifications.waiting(), None)):
            self.heard.append(notice), self.state.notifications.delivered(notice), self._save()

    @property
    def titles(self):
        return [formatting.of_notice(notice, None).title for notice in self.heard]


@pytest.fixture
def world(story):
    return World(story)


def a_bad_day(world, **how):
    story = world.story
    web, (node, services) = Service(story), on_one_node(story, 6)
    world.run(10)
    web.crash(), failed_job(story).delete(), lose(node, services), world.run(600, **how)
    web.crash("OOMKilled"), world.run(600, **how)
    node.ready(), web.recover(), [service.recover() for service in services], world.run(4000, **how)
    return sorted(world.titles)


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
        "Critical: Job ml/train has Failed",
        "Resolved: Deployment ml/web has recovered",
        "Resolved: the loss of gpu-7 no longer holds up workloads of team ads",
        "Warning: Deployment ml/web was Degraded",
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


def test_a_receiver_that_is_away_for_days_gets_the_first_and_the_latest_of_an_incident(story, world):
    web, world.is_listening = Service(story), False
    world.run(10)
    for _ in range(MAX_OUTBOX):
        web.fail_to_start(), world.run(100), web.recover(), world.run(1400)
    world.is_listening = True
    world.restart(), world.run(5)
    times, steps = [notice.time for notice in world.heard], [notice.step for notice in world.heard]
    assert (len(steps), steps[0], steps[-1], times, times[0] - START) == (
        MAX_OUTBOX,
        "opened",
        "resolved",
        sorted(times),
        75,
    )


def test_what_format_1_stored_opens_and_is_delivered():
    stored = {
        row["key"]: json.dumps(row["value"]).encode() for row in map(json.loads, FIXTURE.read_text().splitlines())
    }
    notifications = NotificationLog("hook", stored)
    assert notifications.started_under
    assert any(checkpoint.recovered_at for checkpoint in notifications.checkpoints.values())
    assert sorted(formatting.of_notice(notice, None).title for notice in notifications.waiting()) == [
        "Critical: Deployment ml/web is Degraded, not serving",
        "Critical: Job ml/train has Failed",
        "Critical: gpu-7 is NotReady: 2 workloads of team ads",
    ]


@pytest.mark.parametrize(
    ("value", "said"), [(b'{"row": "new", "format": 2}', "a later release"), (b"{", "not one that")]
)
def test_a_row_that_cannot_be_read_stops_it(value, said):
    with pytest.raises(StatusflowError, match=said):
        NotificationLog("hook", {"hook/thread/x": value})
