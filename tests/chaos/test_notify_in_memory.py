"""The fault run's input and its verdict on `notify`, with simulated time and without Kafka.

Partitions fall behind and `notify` is killed, as in the fault run. A seed takes seconds, and always ends the same way.
"""

import json
import random
from collections import deque

import pytest

from statusflow import settings
from statusflow.engine.local import LocalEngine
from statusflow.engine.route.intake import Rules
from statusflow.incidents.listing import listed
from statusflow.ingest.envelopes.decode import decode
from statusflow.model.times import format_time
from statusflow.model.wire import encode_json
from statusflow.notify import config, formatting
from statusflow.notify.bounded_model import BoundedModel
from statusflow.notify.dispatch import dispatcher
from statusflow.notify.service import STEP_SECONDS, make_receiver_states
from statusflow.notify.state.notification_log import NotificationLog
from statusflow.records.filters import Filter
from tests.chaos import notifications, verifier
from tests.chaos.load import as_collected
from tests.chaos.readers import BRISK
from tests.chaos.run import BRIEF
from tests.support.objects import START

PARTITIONS = 8
RATE = 100


def written_records(seed, roots, count):
    """Returns what the workers write to `current`, as times, keys and values."""
    now, written, beats = START, [], {}
    events, engine = as_collected(seed, roots, lambda: now), LocalEngine(settings.load(**BRIEF).policy(), Rules(), "")

    def receive(event):
        engine.receive(decode(encode_json(event)))
        for key in sorted(engine.unread):
            written.append((now, key, (record := engine.current.get(key)) and encode_json(record)))
        engine.unread.clear()

    for _ in range(count):
        now += 1 / RATE
        cluster, event = next(events)
        if event.get("type") == "BOOKMARK":
            beats[cluster] = event
        receive(event)
    now += BRIEF["stuck_after"] + 4
    for beat in beats.values():
        receive(beat | {"time": format_time(now)})
    return written


class Notify:
    def __init__(self):
        hook = {"type": "webhook", "url_env": "UNSET", "secret_env": "UNSET", "digest_after": 0}
        self._settings = settings.load(receivers={"hook": hook}, **BRISK)
        self._records, self._stored, self.taken = {}, {}, []
        self.restart()

    def restart(self):
        self._model, log = BoundedModel(), NotificationLog("hook", self._stored)
        for key, value in self._records.items():
            self._model.apply_record(key, value)
        configured = config.load(self._settings)
        self.sightings, (self._state,) = make_receiver_states(self._settings, configured, self._model, [log], [])

    def read(self, key, value):
        self._records[key] = value
        self._model.apply_record(key, value)

    def step(self, now):
        log = self._state.notifications
        self.sightings.refresh(now), dispatcher.step(self._state, now)
        while notice := next(log.waiting(), None):
            self.taken.append(json.loads(encode_json(formatting.cloud_event(notice, None))))
            log.delivered(notice)
        self._stored = {key: row for key, row in (self._stored | log.take_unsaved()).items() if row}


def verdict(written, chance):
    notify, now, end = Notify(), START, written[-1][0]
    unread, behind_until, away_until = [deque() for _ in range(PARTITIONS)], [0] * PARTITIONS, 0
    for time, key, value in written:
        unread[sum(key.encode()) % PARTITIONS].append((time, key, value))
    while now < end + 60 or any(unread):
        if now >= away_until:
            notify.step(now)
        now += STEP_SECONDS
        if now < end and chance.random() < 0.04:
            until = now + chance.uniform(1, 20)
            for number in chance.sample(range(PARTITIONS), chance.choice((3, PARTITIONS))):
                behind_until[number] = until
        if now < end and chance.random() < 0.02:
            notify.restart()
            away_until = now + chance.uniform(2, 12)
        for records, until in zip(unread, behind_until, strict=True):
            for _ in range(40 if until < now else 0):
                if records and records[0][0] <= now:
                    notify.read(*records.popleft()[1:])

    open = listed(notify.sightings.index, Filter(), now)
    incidents = [json.loads(encode_json(one.described().value)) for one in open]
    return notifications.counts(notify.taken) | notifications.disagreements(incidents, notify.taken)


@pytest.mark.slow
@pytest.mark.parametrize("seed", [1, 20])
def test_the_receiver_ends_up_knowing_the_open_incidents(seed):
    chance = random.Random(seed)
    written = written_records(seed, 100, chance.randrange(2000, 4000))

    for _ in range(4):
        found = verdict(written, chance)
        assert verifier.violations(found) == {}
        assert found["notifications"] > 100


@pytest.mark.slow
def test_so_it_does_with_enough_workloads_for_sweeps():
    chance = random.Random(seed := 37)
    written = written_records(seed, 400, chance.randrange(6000, 10_000))

    assert verifier.violations(verdict(written, chance)) == {}
