"""Without Kafka the engine starts empty, and the history joins its runs."""

import json

import pytest

from statusflow.history.ingest.batch import HistoryBatch, PresenceCheck
from statusflow.history.ingest.writing import store
from statusflow.model.messages import Record
from statusflow.model.wire import encode_json
from tests.history.support import Run, events_in, records_at, report_of
from tests.support.objects import START, deployment, pod

HOUR = 3600


def serving():
    """Children first, as they are listed."""
    return pod(), deployment()


def down():
    """Its Pod was replaced, so no object shows that it has ever served."""
    return pod("web-2", waiting="ErrImagePull"), deployment(available=0)


def told(database, **query):
    events = map(json.loads, events_in(database, **query))
    return [(event["type"].rpartition(".")[2], event["data"]["health"]) for event in events]


@pytest.mark.slow
def test_a_service_that_broke_meanwhile_has_an_entry_and_is_not_available(database):
    Run(database, 0, *serving()).at(3 * HOUR)
    Run(database, 5 * HOUR, *down()).at(5.5 * HOUR)
    Run(database, 7 * HOUR, *down()).at(7.5 * HOUR, deployment(), pod("web-2"))

    broke = json.loads(events_in(database, initial=False, since=START + 1)[0])
    assert (broke["data"]["previous"]["health"], broke["data"]["health"]) == ("Healthy", "Degraded")
    row = report_of(database)["web"]
    assert (row["available_share"], row["incidents"], row["median_seconds_to_recover"]) == (0.75, 1, None)
    assert report_of(database, since=7.25 * HOUR)["web"]["available_share"] == 0


def test_the_time_to_recover_is_unknown_if_the_fall_was_not_seen(database):
    Run(database, 0, *serving()).at(HOUR)
    Run(database, 2 * HOUR, *down()).at(2 * HOUR + 100, deployment(), pod("web-2"))

    row = report_of(database)["web"]
    assert (row["incidents"], row["median_seconds_to_recover"]) == (1, None)


def test_a_service_that_has_never_served_has_no_availability(database):
    Run(database, 0, *down()).at(HOUR)
    Run(database, 2 * HOUR, *down()).at(3 * HOUR)

    assert report_of(database)["web"]["available_share"] is None


@pytest.mark.parametrize("state", [serving, down])
def test_an_unchanged_root_gets_no_second_entry(database, state):
    Run(database, 0, *state()).at(HOUR)
    before = told(database)
    assert (("stuck", "Degraded") in before) == (state is down)

    for start in (2 * HOUR, 4 * HOUR):
        run = Run(database, start, *state()).at(start + HOUR)

    assert told(database) == before
    run.at(6 * HOUR, deployment(type="DELETED"))
    assert told(database) == [*before, ("changed", "Deleted")]
    assert records_at(database, START + 6 * HOUR)["uid-web"] == json.loads(encode_json(*run.engine.current.values()))


def test_a_root_that_was_deleted_meanwhile_has_a_record(database):
    Run(database, 0, *down()).at(HOUR)

    store(database, HistoryBatch(presence=PresenceCheck(present=set(), last_heard={"default": START + HOUR})))

    record = Record.model_validate(records_at(database, START + 1000 * HOUR, name=["web"])["uid-web"])
    assert (record.health, record.causes, record.stuck) == ("Deleted", [], False)
    assert (record.since.timestamp(), record.history[-1].reason) == (START + HOUR, "Vanished")
