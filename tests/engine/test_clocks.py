"""The clock of each cluster, and that of a process."""

from statusflow._util import wall_clock
from statusflow.engine.route.clocks import MAX_CLUSTERS, MAX_SAVED_BYTES, ClusterClocks
from statusflow.ingest.events import Heartbeat
from statusflow.model.wire import Watches

HOUR = 3600
EVENT, BEAT = None, Heartbeat(watching_since=1)
BEHIND = Heartbeat(watching_since=1, watches=[Watches(namespaces=[], selector="", current=[], behind=["Pod"])])


def test_a_quiet_cluster_goes_on_from_its_latest_event_however_late_that_came():
    clocks = ClusterClocks()
    assert [clocks.hear("a", EVENT, time, received=9000).time for time in (100, 130, 110)] == [100, 130, 130]
    assert (clocks.for_timers(9001), clocks.for_timers(9060)) == ({"a": 130}, {"a": 190})


def test_with_heartbeats_only_the_sender_moves_it_until_events_come_without_them():
    clocks = ClusterClocks()
    clocks.hear("a", BEAT, 100, 100)
    clocks.hear("a", EVENT, 103, 103)
    assert clocks.for_timers(HOUR) == {"a": 103}

    for second in range(130, 250, 30):
        clocks.hear("a", EVENT, second, second)
    assert clocks.for_timers(HOUR) == {"a": 220}
    clocks.hear("a", EVENT, 250, 250)
    assert clocks.for_timers(HOUR) == {"a": HOUR}


def test_a_kind_that_stays_behind_after_a_break_holds_the_timers_only_for_a_while():
    clocks = ClusterClocks()
    clocks.hear("a", BEAT, 100, 100)

    held = [clocks.hear("a", BEHIND, second, second).holds_timers for second in range(HOUR, HOUR + 200, 50)]

    assert (held, clocks.for_timers(2 * HOUR)) == ([True, True, True, False], {"a": HOUR + 150})


def test_heartbeats_of_a_sender_whose_clock_fell_behind_do_not_hold_it_still():
    clocks = ClusterClocks()
    clocks.hear("a", BEAT, 2 * HOUR, 2 * HOUR)
    for second in range(5, 205, 5):
        reading = clocks.hear("a", BEAT, HOUR + second, 2 * HOUR + second)
    assert reading.time == 2 * HOUR + 200


def test_only_a_clock_that_is_well_ahead_of_the_present_is_set_back():
    clocks = ClusterClocks()
    clocks.hear("near", BEAT, 130, 130)
    assert not clocks.rewind(100)
    clocks.hear("far", BEAT, HOUR, HOUR)
    assert (clocks.rewind(100), clocks.for_timers(100)) == (True, {"near": 130, "far": 100})


def test_the_clusters_that_were_heard_last_are_saved_within_kafkas_limit():
    clocks = ClusterClocks()
    for number in range(1, 3 * MAX_CLUSTERS):
        clocks.hear(f"cluster-{number}", BEAT, number, number)

    restored = ClusterClocks(saved := clocks.save()).for_timers(10**9)

    assert len(saved) <= MAX_SAVED_BYTES
    assert len(clocks.for_timers(0)) <= MAX_CLUSTERS
    assert list(restored.values())[:40] == list(range(number, number - 40, -1))
    assert ClusterClocks("reset by hand").for_timers(0) == {}


class Machine:
    def __init__(self):
        self.uptime, self.error = 50, 0
        self.clock = wall_clock.SteadyClock(lambda: 1000 + self.uptime + self.error, lambda: self.uptime)

    def error_after(self, seconds, error):
        """How far the steady clock is from the true time, once the machine's has this error."""
        self.uptime, self.error = self.uptime + seconds, error
        return self.clock.now() - 1000 - self.uptime


def test_a_step_that_is_taken_back_is_never_seen():
    machine = Machine()
    steps = [(1, 2 * HOUR), (7, 2 * HOUR), (1, 0), (100, -HOUR), (100, -HOUR), (1, 0)]
    assert [machine.error_after(*step) for step in steps] == [0] * 6


def test_a_small_correction_is_followed_at_once_and_a_large_one_once_it_has_lasted():
    machine = Machine()
    assert [machine.error_after(*step) for step in [(1, 3), (1, HOUR), (wall_clock.PATIENCE_SECONDS, HOUR)]] == [
        3,
        3,
        HOUR,
    ]
