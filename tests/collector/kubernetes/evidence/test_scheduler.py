"""The order and the bounds of a storm of look-ups, and what is made of a log's times."""

import asyncio

import pytest

from statusflow._util.tasks import together
from statusflow.collector.kubernetes.evidence.limits import LookupLimits
from statusflow.collector.kubernetes.evidence.log_tail import LogTail
from statusflow.collector.kubernetes.evidence.output import OutputHistory
from statusflow.collector.kubernetes.evidence.requests import Outcome, Requests
from statusflow.collector.kubernetes.evidence.scheduler import Lookup, Scheduler, Urgency
from statusflow.kinds.children.evidence import Topic


def run(lookups, count, **limits):
    """Gives the scheduler, and the subjects of the first look-ups to start. Those on the Node `lost` never end."""
    limits, started = LookupLimits(**limits), []
    scheduler = Scheduler("eu", Requests("eu", None, limits), limits)

    def add(subject, **fields):
        async def look_up():
            started.append(subject)
            if subject == "broken":
                raise ValueError("a private line")
            if fields.get("node") == "lost":
                await asyncio.Event().wait()

        scheduler.add(Lookup(Topic.EXIT, subject, look_up, **fields))

    async def enough():
        async with asyncio.timeout(30):
            while len(started) < count:
                await asyncio.sleep(0)

    for subject, fields in lookups.items():
        add(subject, **fields)
    asyncio.run(together(scheduler.run(), enough()))
    return scheduler, started[:count]


def test_in_a_storm_owners_take_turns_and_a_full_queue_drops_the_last_of_the_largest():
    lookups = {f"big-{rank}": {"owner": "big", "time": rank} for rank in reversed(range(2000))}
    lookups |= {f"small-{rank}": {"owner": "small", "time": 5000 + rank} for rank in range(2)}
    lookups |= {"asked": {"urgency": Urgency.ASKED, "time": 9000}}

    scheduler, started = run(lookups, 7, queued=500)

    assert started == ["asked", "big-0", "small-0", "big-1", "small-1", "big-2", "big-3"]
    assert scheduler.outcomes[Topic.EXIT, Outcome.DROPPED] >= 1503


def test_fresh_comes_before_old_and_neither_a_lost_node_nor_an_error_holds_up_the_rest(caplog):
    lookups = {"routine": {"urgency": Urgency.ROUTINE}, "old": {"urgency": Urgency.OLD}, "broken": {"time": 99}}
    lookups |= {f"lost-{number}": {"node": "lost", "time": number} for number in range(30)}

    _, started = run(lookups, 7)

    assert started == ["lost-0", "lost-1", "lost-2", "lost-3", "broken", "old", "routine"]
    assert ("ValueError" in caplog.text, "private" in caplog.text) == (True, False)


@pytest.mark.parametrize(
    ("times", "text", "now", "is_silent"),
    [
        (range(1, 1300, 30), "", 3000, False),
        (range(1, 1300, 30), "", 3100, True),
        (range(1, 12000, 400), "", 15000, False),
        (range(1, 12000, 400), "", 16000, True),
        (range(1, 1300, 30), "epoch 1\n 45%|####", 9000, False),
        ([*range(1, 50), 700], "", 90000, None),
    ],
)
def test_silence_must_last_half_an_hour_and_ten_pauses_of_a_regular_writer(times, text, now, is_silent):
    rhythm = OutputHistory(started=0)
    rhythm.take(LogTail(text, list(times)), now)

    found = rhythm.evidence()
    assert (found and bool(found.time)) is is_silent


def test_a_look_up_that_fails_is_tried_as_often_again_as_it_asks():
    scheduler, started = run({"broken": {"retries": 2}}, 3, retry_after=0)

    assert started == ["broken"] * 3
    assert not scheduler.has_pending(lambda lookup: lookup.retries > 0)
