"""What time makes of a status: initial, stuck, flapping, and the durations of a change."""

import pytest

from statusflow.engine.policy import Policy
from tests.support.objects import Replayed, deployment, event, pod

HOUR = 3600


def clock(at):
    """An event of another root, which only moves time on."""
    return deployment("clock", at=at)


def told(events, policy=None):
    changes = Replayed(events, policy).changes
    return [(c["type"].rpartition(".")[2], c["data"]) for c in changes if c["data"]["resource"]["name"] != "clock"]


def kinds(events, policy=None):
    return [kind for kind, _ in told(events, policy)]


def test_stuck_fires_once_at_its_time_and_clears():
    found = told([deployment(available=0, at=0), clock(899), clock(HOUR), clock(2 * HOUR), deployment(at=3 * HOUR)])

    assert [(kind, data["stuck"], data["sequence"]) for kind, data in found] == [
        ("changed", False, 1),
        ("stuck", True, 2),
        ("changed", False, 3),
    ]
    assert (found[1][1]["seconds"], found[1][1]["updated"]) == (900, "2026-03-02T09:15:00Z")


def test_the_end_of_the_input_makes_nothing_stuck():
    assert kinds([deployment(available=0, at=0), clock(899)]) == ["changed"]


def test_an_object_without_any_time_starts_waiting_when_time_is_first_known():
    timeless = deployment(available=0, creationTimestamp=None)
    assert kinds([timeless, clock(0), clock(899)]) == ["changed"]
    assert kinds([timeless, clock(0), clock(900)]) == ["changed", "stuck"]


def test_each_stay_is_stuck_once():
    events = [deployment(available=0, at=0), pod(waiting="ErrImagePull", at=1000), clock(1899), clock(HOUR)]
    assert kinds(events) == ["changed", "stuck", "changed", "stuck"]


def test_a_crash_loop_that_keeps_changing_its_status_is_still_one_stay():
    def looping(at, waiting):
        cycle = pod(of=None, waiting="CrashLoopBackOff", at=at)
        if not waiting:
            ended = {"terminated": {"exitCode": 1}}
            cycle["object"]["status"]["containerStatuses"][0].update(state=ended, lastState=ended, restartCount=3)
        return cycle

    assert kinds([looping(at, at % 200) for at in range(0, 2000, 100)]) == ["changed", "stuck"]


def test_a_job_that_is_running_is_never_stuck():
    assert kinds([event("batch/v1", "Job", "train", at=0, status={"active": 1}), clock(48 * HOUR)]) == ["changed"]


@pytest.mark.parametrize(
    ("by_kind", "seconds"),
    [({"Deployment": 60}, [60]), ({"Deployment": 60, "apps/Deployment": 5}, [5]), ({"Deployment": 0}, [])],
)
def test_stuck_threshold_by_kind(by_kind, seconds):
    found = told([deployment(available=0, at=0), clock(HOUR)], Policy(stuck_after_by_kind=by_kind))
    assert [data["seconds"] for kind, data in found if kind == "stuck"] == seconds


def flaps(times):
    return [step for at in times for step in (pod(waiting="CrashLoopBackOff", at=at), pod(at=at + 10))]


def test_flapping_fires_once_an_episode_holds_nothing_back_and_clears():
    events = [deployment(at=0), *flaps(range(100, 700, 100)), clock(HOUR)]
    found = told(events)

    assert [kind for kind, _ in found] == ["changed"] * 8 + ["flapping"] + ["changed"] * 5
    assert (found[8][1]["count"], found[-1][1]["flapping"]) == (4, True)
    assert not any(record["flapping"] for record in Replayed(events).current.values())
    assert kinds([*events, *flaps(range(HOUR, HOUR + 400, 100))]).count("flapping") == 2


def test_slow_flaps_are_no_flapping():
    assert "flapping" not in kinds([deployment(at=0), *flaps(range(100, 3000, 250))])


def test_an_old_root_is_initial_for_a_minute_and_so_is_its_stuck():
    found = told([deployment(available=0, at=HOUR), pod(waiting="ErrImagePull", at=HOUR + 30), pod(at=2 * HOUR)])
    assert [(kind, data["initial"]) for kind, data in found] == [
        ("changed", True),
        ("changed", True),
        ("stuck", True),
        ("changed", False),
    ]


def test_initial_events_feed_no_flapping_count():
    assert "flapping" not in kinds([deployment(at=HOUR), *flaps(range(HOUR, HOUR + 44, 11))])
    assert "flapping" in kinds([deployment(at=HOUR), *flaps(range(HOUR, HOUR + 55, 11))])


def test_a_change_tells_what_it_ends_and_time_never_runs_backwards():
    found = [data for _, data in told([deployment(at=10), pod(waiting="ErrImagePull", at=40), pod(at=25)])]

    assert [data["seconds_in_previous"] for data in found] == [None, 30, 0]
    assert found[2]["previous"] == {"status": "Healthy", "health": "Degraded", "reason": "Available"}
    assert [data["recovered"] for data in found] == [False, False, True]
    assert found[2]["since"] == "2026-03-02T09:00:40Z"


def test_history_keeps_the_last_ten_changes():
    (record,) = Replayed([deployment(available=at % 2, at=at) for at in range(25)]).current.values()
    assert [entry["time"][-3:-1] for entry in record["history"]] == [str(at) for at in range(15, 25)]
