"""Clocks that are wrong for a while. Times are in seconds of a story."""

import asyncio
import json
import time

import pytest

from statusflow._util import wall_clock
from statusflow.history.coverage import EXPIRED
from statusflow.history.ingest import expiry, writing
from statusflow.history.ingest.batch import Heard, HistoryBatch, LostSpan
from statusflow.history.ingest.recorder import Recorder
from statusflow.history.storage import schema
from statusflow.model.times import format_time, parse_time
from tests.history.support import YEAR, events_in, gaps_in, pages, records_at, report_of
from tests.support.objects import START, Replayed, deployment, pod

HOUR, DAY = 3600, 86400
NOW = 10 * DAY


def life(*times, name="web"):
    """The events of a root that is first seen at the first time, and breaks or recovers at each other."""
    pods = [pod(f"{name}-1", of=name, waiting=None if n % 2 else "ErrImagePull", at=300 * n + 300) for n in range(9)]
    changes = Replayed([deployment(name, at=0), *pods[: len(times) - 1]]).changes
    changes = [change for change in changes if change["type"].endswith("status.changed")]
    for change, at in zip(changes, times, strict=True):
        change["data"]["first_seen"] = format_time(START + times[0])
        change["time"] = change["data"]["updated"] = format_time(START + at)
    return [json.dumps(change).encode() for change in changes]


def watch(since, until):
    return Heard("default", START + until, START + since)


@pytest.fixture
def store_at(database, monkeypatch):
    """Stores a batch, and lets the expiry run, with this machine's clock at that time."""

    def store(now, *events, **batch):
        with monkeypatch.context() as patch:
            patch.setattr(wall_clock, "now", lambda: START + now)
            writing.store(database, HistoryBatch(list(events), **{"trusts_clock": True} | batch))
            expiry.expire(database, 90 * DAY)

    return store


def times_in(database, **query):
    return [parse_time(item.time) - START for page in pages(database, **query) for item in page.items]


def span_of(gap):
    return parse_time(gap["since"]) - START, parse_time(gap["until"]) - START


def rows_in(database):
    with database.reading() as connection:
        tables = schema.entries, schema.roots, schema.watches, schema.losses
        return {(table.name, *row) for table in tables for row in connection.execute(table.select())}


def health_at(database, at):
    return records_at(database, START + at)["uid-web"]["health"]


@pytest.mark.slow
def test_forty_seconds_a_year_ahead_lose_and_block_nothing(database, store_at):
    events = life(0, DAY, 2 * DAY, YEAR + NOW + 10, YEAR + NOW + 40, NOW + HOUR)
    store_at(NOW, *events[:3], heard=[watch(0, NOW)])
    store_at(YEAR + NOW + 40, *events[3:5], heard=[watch(YEAR + NOW, YEAR + NOW + 40)])
    assert events_in(database) == events[:5]

    # The sender still says that its watch began in a year.
    for at in (NOW + 41, NOW + 90):
        store_at(at, heard=[watch(YEAR + NOW, at)])
    store_at(NOW + HOUR, events[5])

    assert events_in(database) == events
    assert times_in(database) == [0, DAY, 2 * DAY, NOW + 11, NOW + 41, NOW + HOUR]
    assert [health_at(database, at) for at in (NOW + 20, NOW + 50, 2 * YEAR)] == ["Degraded", "Healthy", "Degraded"]
    assert list(map(span_of, gaps_in(database))) == [(NOW + 90, NOW + HOUR)]


def test_a_backlog_keeps_its_order_and_a_repeat_is_stored_once(database, store_at):
    events = life(0, YEAR, 2 * DAY)
    revision = json.loads(events[1])["data"] | {"history": [], "version": 3, "gpus": 8}
    events[2] = events[2].replace(b'"version": 3', b'"version": 4')
    store_at(NOW, *events, revisions=[json.dumps(revision).encode()], trusts_clock=False)
    assert times_in(database)[-1] == YEAR

    store_at(NOW)
    store_at(NOW + 5, *events, revisions=[json.dumps(revision).encode()])

    assert events_in(database, until=START + 2 * DAY) == events
    assert health_at(database, 2 * YEAR) == "Healthy"
    with database.reading() as connection:
        assert connection.exec_driver_sql("SELECT count(*) FROM statusflow_history").scalar() == 4


def test_an_event_that_comes_late_stays_after_one_that_was_set_back(database, store_at):
    events = life(0, YEAR, NOW - 5)
    store_at(NOW, *events[:2])
    store_at(NOW + 1, events[2])

    assert events_in(database) == events


def test_a_root_that_came_and_went_under_a_wrong_clock_is_found_in_the_past(database, store_at):
    brief = Replayed([deployment("brief", at=YEAR), deployment("brief", type="DELETED", at=YEAR + 30)]).changes
    store_at(NOW, *life(0), *(json.dumps(change).encode() for change in brief), heard=[watch(0, NOW)])

    assert report_of(database)["brief"]["observed_hours"] == round(30 / HOUR, 4)
    assert "uid-brief" not in records_at(database, START + NOW + 30 * DAY)


@pytest.mark.slow
def test_a_collector_whose_clock_stays_ahead_counts_as_watching_now(database, store_at):
    store_at(NOW, *life(0), heard=[watch(0, NOW)])
    for at in range(NOW + 30, NOW + 361, 30):
        store_at(at, heard=[watch(YEAR, YEAR + at)])

    assert gaps_in(database) == []
    assert report_of(database)["web"]["observed_hours"] == 240.1


@pytest.mark.parametrize("behind", [HOUR, 3 * DAY, YEAR])
def test_a_clock_that_is_behind_moves_nothing(database, store_at, behind):
    times = [0, DAY, NOW - 2 * DAY, NOW - 3000, NOW - 10]
    store_at(NOW, *life(*times), heard=[watch(0, NOW)])

    for seconds in (0, 20, 40):
        store_at(NOW - behind + seconds, heard=[watch(NOW - behind, NOW - behind + seconds)])

    assert times_in(database) == times
    assert report_of(database)["web"]["observed_hours"] == 240


RIGHT_HISTORIES = {
    "quiet": ([0, DAY, NOW - 600, NOW - 10], [(0, NOW)]),
    "nothing but heartbeats of late": ([0, DAY], [(0, NOW - 900), (NOW - 600, NOW)]),
    "stopped overnight": ([0, DAY, NOW - 600, NOW - 10], [(0, NOW - 16 * HOUR), (NOW - 700, NOW)]),
    "without heartbeats": ([0, DAY, NOW - 600, NOW - 10], []),
    "young": ([NOW - 600, NOW - 10], [(NOW - 600, NOW)]),
}


@pytest.mark.sampled(2)
@pytest.mark.parametrize("behind", [HOUR, 8 * HOUR, YEAR])
@pytest.mark.parametrize("history", RIGHT_HISTORIES)
def test_a_clock_that_stays_behind_changes_no_stored_row(database, store_at, history, behind):
    times, spans = RIGHT_HISTORIES[history]
    lost = LostSpan(START + NOW - 300, START + NOW - 200, "Kafka lost its changes")
    store_at(NOW, *life(*times), heard=[watch(*span) for span in spans], losses=[lost])
    right, slow = rows_in(database), NOW - behind

    store_at(slow, *life(slow, name="other"))
    for seconds in (0, 40, 1800):
        store_at(slow + seconds, heard=[watch(slow, slow + seconds)])

    assert rows_in(database) >= right
    assert times_in(database, name=["web"]) == times


@pytest.mark.parametrize("behind", [HOUR, YEAR])
def test_a_collector_that_is_right_is_not_corrected_by_a_clock_that_is_behind(database, store_at, behind):
    events = life(0, NOW + 2 * HOUR)
    store_at(NOW, events[0], heard=[watch(0, NOW)])

    store_at(NOW + 2 * HOUR - behind, events[1], heard=[watch(0, NOW + 2 * HOUR)])

    assert times_in(database) == [0, NOW + 2 * HOUR]
    assert report_of(database)["web"]["observed_hours"] == 242


@pytest.mark.parametrize(("unwatched", "expected"), [(605, NOW + 105), (HOUR, NOW + 8 * HOUR + 100)])
def test_a_few_hours_ahead_are_set_back_only_if_they_fill_the_break_in_the_watch(
    database, store_at, unwatched, expected
):
    ahead = NOW + 8 * HOUR
    events = life(0, ahead + 100)
    store_at(NOW, events[0], heard=[watch(0, NOW)])
    store_at(ahead + 600, events[1], heard=[watch(ahead, ahead + 600)])

    store_at(NOW + unwatched, heard=[watch(NOW + unwatched, NOW + unwatched)])

    assert times_in(database) == [0, expected]


@pytest.mark.parametrize(
    ("last_watch", "now", "expected"), [((0, NOW), NOW - HOUR, NOW), ((YEAR, YEAR + 40), NOW + 50, NOW + 50)]
)
def test_a_restart_goes_on_from_the_end_of_the_history_unless_that_was_ahead(
    database, store_at, monkeypatch, last_watch, now, expected
):
    store_at(NOW, *life(0), heard=[watch(0, NOW), watch(*last_watch)], trusts_clock=False)
    monkeypatch.setattr(wall_clock, "now", lambda: START + now)

    assert asyncio.run(Recorder(database, 90 * DAY).resume()).last_heard == {"default": START + expected}


@pytest.fixture
def step_clock(monkeypatch):
    """Steps the time of day, as this process sees it, under a steady clock that has just started."""

    def step(before, after):
        monkeypatch.setattr(time, "time", lambda: START + before)
        monkeypatch.setattr(wall_clock, "now", wall_clock.SteadyClock().now)
        monkeypatch.setattr(time, "time", lambda: START + after)

    return step


def test_a_brief_step_back_moves_nothing(database, step_clock):
    writing.store(database, HistoryBatch(life(0, DAY, YEAR)))
    step_clock(YEAR, NOW)

    writing.store(database, HistoryBatch(trusts_clock=True))

    assert times_in(database) == [0, DAY, YEAR]


def test_a_brief_step_forward_expires_nothing(database, step_clock):
    writing.store(database, HistoryBatch(life(0, DAY, 2 * DAY, YEAR), heard=[watch(0, YEAR)]))
    step_clock(NOW, YEAR)

    expiry.expire(database, 90 * DAY)

    assert times_in(database) == [0, DAY, 2 * DAY, YEAR]


def test_a_short_history_is_not_moved_by_a_clock_that_is_far_behind(database, store_at):
    store_at(HOUR, *life(0), heard=[watch(0, HOUR)])

    for seconds in (0, 40):
        store_at(seconds - YEAR, heard=[watch(-YEAR, seconds - YEAR)])

    assert times_in(database) == [0]


def test_events_show_again_in_a_history_that_expired_into_the_future(database, store_at):
    events = life(0, NOW + HOUR)
    expired = LostSpan(0, START + NOW + YEAR - 90 * DAY, EXPIRED)
    store_at(NOW, *events, heard=[watch(0, NOW)], losses=[expired], trusts_clock=False)
    assert events_in(database) == []

    store_at(NOW + DAY)

    assert events_in(database) == events[1:]


@pytest.mark.slow
def test_a_history_without_heartbeats_expires_too(database, store_at):
    events = [event for n in range(500) for event in life(n * 8 * HOUR, name=f"app-{n}")]
    store_at(200 * DAY, *events)

    assert 90 * DAY <= 499 * 8 * HOUR - times_in(database)[0] <= 100 * DAY
