"""The clock of each cluster, and that of a process."""

from statusflow import clock
from statusflow.worker.clocks import MAX_CLUSTERS, MAX_SAVED_BYTES, ClusterClocks

HOUR = 3600


def test_a_quiet_cluster_goes_on_from_its_latest_event_however_late_that_came():
    clocks = ClusterClocks()
    assert [clocks.hear("a", time, received=9000) for time in (100, 130, 110)] == [100, 130, 130]
    assert (clocks.readings(9001), clocks.readings(9060)) == ({"a": 130}, {"a": 190})


def test_with_heartbeats_only_the_sender_moves_it_until_events_come_without_them():
    clocks = ClusterClocks()
    clocks.hear("a", 100, 100, is_heartbeat=True)
    clocks.hear("a", 103, 103)
    assert clocks.readings(HOUR) == {"a": 103}

    clocks.hear("a", HOUR, HOUR)
    assert clocks.readings(HOUR + 60) == {"a": HOUR + 60}


def test_heartbeats_of_a_sender_whose_clock_fell_behind_do_not_hold_it_still():
    clocks = ClusterClocks()
    clocks.hear("a", 2 * HOUR, 2 * HOUR, is_heartbeat=True)
    for second in range(5, 125, 5):
        reading = clocks.hear("a", HOUR + second, 2 * HOUR + second, is_heartbeat=True)
    assert reading == 2 * HOUR + 120


def test_only_a_clock_that_is_well_ahead_of_the_present_is_set_back():
    clocks = ClusterClocks()
    clocks.hear("near", 130, 130, is_heartbeat=True)
    assert not clocks.rewind(100)
    clocks.hear("far", HOUR, HOUR, is_heartbeat=True)
    assert (clocks.rewind(100), clocks.readings(100)) == (True, {"near": 130, "far": 100})


def test_the_clusters_that_were_heard_last_are_saved_within_kafkas_limit():
    clocks = ClusterClocks()
    for number in range(1, 3 * MAX_CLUSTERS):
        clocks.hear(f"cluster-{number}", number, number, is_heartbeat=True)

    restored = ClusterClocks(saved := clocks.save()).readings(10**9)

    assert len(saved) <= MAX_SAVED_BYTES
    assert len(clocks.readings(0)) <= MAX_CLUSTERS
    assert list(restored.values())[:50] == list(range(number, number - 50, -1))
    assert ClusterClocks("reset by hand").readings(0) == {}


class Machine:
    def __init__(self):
        self.uptime, self.error = 50, 0
        self.clock = clock.SteadyClock(lambda: 1000 + self.uptime + self.error, lambda: self.uptime)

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
    assert [machine.error_after(*step) for step in [(1, 3), (1, HOUR), (clock.PATIENCE_SECONDS, HOUR)]] == [3, 3, HOUR]
