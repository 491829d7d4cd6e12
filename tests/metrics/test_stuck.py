"""Timers through a real Kafka."""

import time

import pytest

from statusflow.model import event_types
from statusflow.model.times import format_time, parse_time
from tests.support.objects import deployment, pod
from tests.support.programs import http_get, wait_for

QUICK = ("--partitions", 2, "--tick-interval", "100ms", "--session-timeout", 6)


def sent(pipeline, type, name="web"):
    """Repeats too."""
    return [e for e in pipeline.messages("changes") if (e["type"], e["data"]["resource"]["name"]) == (type, name)]


def flags(pipeline, name="web"):
    records = [record for record in pipeline.current().values() if record["resource"]["name"] == name]
    return {flag for record in records for flag in ("stuck", "flapping") if record[flag]}


def test_stuck_fires_once_on_an_idle_topic_across_restarts_and_clears(pipeline):
    # The first worker is too patient to fire, however slow the machine.
    first = pipeline.worker(*QUICK, "--stuck-after", "1h")
    pipeline.feed([deployment(), pod(waiting="ErrImagePull"), pod("alone", of=None, waiting="ErrImagePull")])
    pipeline.drain()
    first.kill()
    assert sent(pipeline, event_types.STUCK) == []

    impatient = (*QUICK, "--stuck-after", "1h", "--stuck-after-by-kind", "Deployment=2s")
    second = pipeline.worker(*impatient)
    [stuck] = wait_for(lambda: sent(pipeline, event_types.STUCK), "stuck, with no input since the restart")
    degraded_for = parse_time(stuck["time"]) - parse_time(stuck["data"]["since"])
    assert 2 <= stuck["data"]["seconds"] == pytest.approx(degraded_for, abs=1), "the restart began a new stay"
    wait_for(lambda: flags(pipeline) == {"stuck"})
    pipeline.drain()
    assert second.stop() == 0

    third = pipeline.worker(*impatient)
    assert 'statusflow_tops_stuck{cluster="default",group="apps"' in http_get(f"{third.url}/metrics")[1]
    # Once a later root is stuck, this worker's timers have had every chance to fire again.
    pipeline.feed([deployment("later", available=0)])
    wait_for(lambda: sent(pipeline, event_types.STUCK, "later"))
    assert sent(pipeline, event_types.STUCK) == [stuck]
    assert flags(pipeline, "alone") == set()

    pipeline.feed([pod(), deployment("later")])
    wait_for(lambda: "statusflow_tops_stuck{" not in http_get(f"{third.url}/metrics")[1])
    wait_for(lambda: flags(pipeline) == set())


def test_flapping_is_counted_across_a_restart_fires_once_and_clears_on_an_idle_topic(pipeline):
    # Just now: the first minute of an old root is inventory, which does not count.
    new = {"creationTimestamp": format_time(time.time())}

    def flap(times):
        return [pod(waiting=waiting, **new) for _ in range(times) for waiting in ("ErrImagePull", None)]

    first = pipeline.worker(*QUICK)
    pipeline.feed([deployment(**new)])
    pipeline.drain()
    pipeline.feed(flap(3))
    pipeline.drain()
    assert first.stop() == 0
    assert sent(pipeline, event_types.FLAPPING) == []

    second = pipeline.worker(*QUICK)
    pipeline.feed(flap(1))
    wait_for(lambda: flags(pipeline) == {"flapping"})
    pipeline.drain()
    assert second.stop() == 0

    pipeline.worker(*QUICK, "--flapping-window", "1s")
    pipeline.feed(flap(2))
    wait_for(lambda: flags(pipeline) == set())
    assert [event["data"]["count"] for event in sent(pipeline, event_types.FLAPPING)] == [4]
