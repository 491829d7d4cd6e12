"""Three workers under steady load, a seeded series of faults, and then the verdict."""

import dataclasses
import random
import signal
import sys
import time
from collections import Counter
from contextlib import closing, contextmanager

from statusflow.kafka.topics import Topics
from statusflow.kinds.clock import Durations
from statusflow.model.event_types import STUCK
from statusflow.settings import Settings
from tests.chaos import verifier
from tests.chaos.load import NODES, Load, as_collected
from tests.chaos.readers import Readers
from tests.support import poison
from tests.support.programs import as_variables, http_get, wait_for

WORKERS = 3
SESSION_TIMEOUT = Settings.model_fields["session_timeout"].default

# So short that timers fire all through the run, and all through each fault.
BRIEF = {
    "stuck_after": 8,
    "flapping_window": 40,
    **dict.fromkeys((field.name for field in dataclasses.fields(Durations)), 3),
}

INPUT_CONFIG = Topics("").configs()[".events"]

WORKER_FAULTS = (
    "kill",
    "kill_between_row_and_outputs",
    "freeze",
    "rolling_restart",
    "scale_down_and_up",
    "transactions",
)
READER_FAULTS = ("kill_notify", "kill_serve")
OPERATIONS = ("poison", "recreate_current", "recreate_events", "grow_events", "recreate_changes")
BROKER_FAULTS = ("kill_a_broker", "all_brokers_away")


def _is_listening(worker):
    return "Listening" in worker.stderr.rpartition("Starting again")[2]


def _is_ready(worker):
    return _is_listening(worker) and http_get(f"{worker.url}/readyz")[0] == 200


class Chaos:
    def __init__(self, pipeline, kafka, seed, *, rate=300, roots=400, env=None, history=None, log=lambda line: None):
        """With a `history`, there are readers too."""
        self.pipeline, self.kafka, self.log = pipeline, kafka, log
        self.chance = random.Random(seed)
        self.load = Load(pipeline, rate, as_collected(seed, roots))
        self.workers = []
        self.faults = Counter()
        self.slowest = {}
        """For each fault that came alone: the most seconds from its start until the workers had caught up."""
        self.exits = []
        """The last words of workers that ended by themselves."""
        self.readers = None
        self._history, self._deleted_changes, self._poisoned = history, [], 0
        self._env = as_variables(BRIEF) | (env or {})

    def run(self, faults, overlap=0.0):
        """With the chance `overlap`, a fault comes before the workers are over the last."""
        self.pipeline.run("topics")
        self._fill()
        self._catch_up()
        if self._history:
            self.readers = Readers(self.pipeline, self._history, self.log)
            self.readers.wait_until_at_work()
        self.load.start()
        wait_for(lambda: len(self.load.sent) > 8 * NODES, "the Nodes and the first workloads")
        alone = True
        for number, fault in enumerate(faults, 1):
            began = time.monotonic()
            getattr(self, fault)()
            self.faults[fault] += 1
            self._fill()
            if (settle := self.chance.random() >= overlap) or fault in BROKER_FAULTS:
                self._catch_up()
                if alone:
                    self.slowest[fault] = max(self.slowest.get(fault, 0), time.monotonic() - began)
            alone = settle
            self.log(
                f"{number:3}/{len(faults)} {fault:30} {time.monotonic() - began:5.1f} s {len(self.load.sent):8} events"
            )
        # `notify` keeps an incident open while its top is starting again, and the page lists it only once it is stuck.
        self.load.stop(quiet_seconds=BRIEF["stuck_after"] + 4)
        self._catch_up()
        self.pipeline.drain(seconds=300)

        changes, actions, current = self.load.replay(Settings(**BRIEF).policy())
        try:
            # The next tick fires the last timers, and repairs a stale write to `current`.
            wait_for(lambda: not verifier.wrong_records(self.pipeline.current(), current), seconds=60)
        except TimeoutError:
            self.log("current has not converged")
        earlier = {"deleted": self._deleted_changes, "poisoned": self._poisoned}
        counts = verifier.verify(self.pipeline, changes, actions, current, **earlier)
        counts["stuck events"] = sum(STUCK.encode() in change for change in changes)
        if self.readers:
            with closing(self.readers):
                counts.update(self.readers.verify(changes))
            self.exits += self.readers.exits
        return counts

    def _fill(self, size=WORKERS):
        """What a supervisor would do."""
        if self.readers:
            self.readers.supervise()
        for worker in [worker for worker in self.workers if not worker.alive]:
            self.workers.remove(worker)
            self.exits.append(worker.stderr.strip().splitlines()[-1])
            self.log(f"a worker exited with {worker.popen.returncode}: {self.exits[-1]}")
        while len(self.workers) < size:
            command = [sys.executable, "-m", "tests.chaos.saboteur"]
            self.workers.append(self.pipeline.start("run", "--port=0", env=self._env, command=command))

    def _catch_up(self, size=WORKERS):
        """Until every worker is ready, and what has been sent so far has passed both stages."""

        def supervised(condition):
            wait_for(lambda: self._fill(size) or condition(), "the workers to catch up", 300)

        supervised(lambda: all(map(_is_ready, self.workers)))
        for topic in ("events", "facts"):
            ends = [end for _, end in self.pipeline.offsets(topic)]
            supervised(lambda topic=topic, ends=ends: self.pipeline.has_committed(topic, ends))

    def _victim(self):
        """One that has set up its signal handlers."""
        worker = self.workers.pop(self.chance.randrange(len(self.workers)))
        wait_for(lambda: _is_listening(worker) or not worker.alive)
        return worker

    def kill(self):
        time.sleep(self.chance.random())  # any moment
        self._victim().kill()

    def kill_between_row_and_outputs(self):
        worker = self._victim()
        worker.popen.send_signal(signal.SIGUSR1)
        wait_for(lambda: not worker.alive, "the trap to spring")

    def freeze(self):
        worker = self._victim()
        worker.popen.send_signal(signal.SIGSTOP)
        time.sleep(SESSION_TIMEOUT + 4 + 2 * self.chance.random())  # the fault itself: long enough to be replaced
        worker.popen.send_signal(signal.SIGCONT)
        self.workers.append(worker)

    def rolling_restart(self):
        for worker in list(self.workers):
            wait_for(lambda worker=worker: _is_listening(worker))
            self.workers.remove(worker)
            assert worker.stop() == 0, worker.stderr
            self._fill()

    def scale_down_and_up(self):
        while len(self.workers) > 1:
            assert self._victim().stop() == 0
        self._catch_up(size=1)

    def transactions(self):
        self.load.transact()

    def kill_notify(self):
        time.sleep(self.chance.random())
        self.readers.kill("notify")

    def kill_serve(self):
        time.sleep(self.chance.random())
        self.readers.kill("serve")

    def poison(self):
        poison.with_unreadable_header(self.pipeline, self.load.sent[0])
        self.pipeline.produce([poison.numbers(500_000)])
        self._poisoned += 1

    def recreate_current(self):
        self._catch_up()
        with self._workers_start_again():
            self.pipeline.recreate("current", 8, cleanup_policy="compact", min_compaction_lag_ms=3_600_000)

    def recreate_events(self):
        with self._at_rest(), self._workers_start_again():
            self.pipeline.recreate("events", self.chance.randint(8, 10), **INPUT_CONFIG)

    def grow_events(self):
        with self._at_rest(), self._workers_start_again():
            self.pipeline.grow("events", len(self.pipeline.offsets("events")) + 1)

    def recreate_changes(self):
        with self._at_rest():
            self._deleted_changes += self.pipeline.records("changes")
            self.readers.wait_until_read({record.value() for record in self._deleted_changes})
            self.pipeline.recreate("changes", 8)

    @contextmanager
    def _at_rest(self):
        """What a deleted topic holds unread is lost to anyone, and a producer must learn of new partitions."""
        with self.load.paused():
            self._catch_up()
            self.pipeline.drain(seconds=300)
            self._wait_for_timers()
            yield

    def _wait_for_timers(self):
        """The timers of a quiet partition fire with the next tick."""
        ends = [end for _, end in self.pipeline.offsets("facts")]
        wait_for(lambda: self.pipeline.has_committed("facts", [end + 1 for end in ends]), "a tick")

    @contextmanager
    def _workers_start_again(self):
        before = {worker: worker.stderr.count("Starting again") for worker in self.workers}
        yield
        for worker, count in before.items():
            wait_for(
                lambda worker=worker, count=count: worker.stderr.count("Starting again") > count or not worker.alive
            )

    def kill_a_broker(self):
        self._without([self.chance.choice(self.kafka.nodes)], seconds=15)

    def all_brokers_away(self):
        self._without(self.kafka.nodes, seconds=60)

    def _without(self, nodes, seconds):
        for node in nodes:
            node.stop(kill=True)
        time.sleep(seconds)  # the outage itself
        for node in nodes:
            node.start()
        for node in nodes:
            node.wait_until_up()
        wait_for(self.pipeline.is_in_sync, "the replicas to catch up", 300)
