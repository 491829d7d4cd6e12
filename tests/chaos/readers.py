"""What reads the workers' output in a fault run: `notify`, `serve` with its history, and `tail`."""

import json
import time
from collections import Counter
from contextlib import suppress

from statusflow.model.times import format_time
from tests.chaos import notifications
from tests.chaos.load import CLUSTERS
from tests.history.support import events_at
from tests.notify.stand_ins import StandIns
from tests.support.programs import as_variables, http_get, wait_for

# Short, so that incidents open and end all through the run.
BRISK = {"stale_after": 30, "hold": 2, "failure_lasts": 10, "flapping_window": 5}


class Readers:
    def __init__(self, pipeline, history, log):
        self.pipeline, self.exits = pipeline, []
        self._history, self._log, self._receiver = history, log, StandIns()
        self._env = as_variables(BRISK) | self._receiver.configured(pipeline.folder, "webhook")
        with open(self._env["STATUSFLOW_CONFIG"], "a") as settings:
            settings.write("digest_after = 0\n")  # so that each incident can be checked
        self._began = format_time(time.time())
        self._commands = {
            "notify": ("notify", "--port=0", "--session-timeout=6"),
            "serve": ("serve", "--port=0", "--history", history),
        }
        self._running = {}
        self._tail = pipeline.start("tail", "--from-start", "-o", "json")

    def supervise(self):
        for name, command in self._commands.items():
            if (process := self._running.get(name)) and not process.alive:
                self.exits.append(f"{name}: {process.stderr.strip().splitlines()[-1]}")
                self._log(f"exited by itself: {self.exits[-1]}")
            if not (process and process.alive):
                self._running[name] = self.pipeline.start(*command, env=self._env)

    def wait_until_at_work(self):
        self.supervise()
        notify = self._running["notify"]
        notify.wait_until(lambda: "statusflow_notify_active 1" in http_get(f"{notify.url}/metrics")[1], "notify")

    def kill(self, name):
        self._running.pop(name).kill()

    def wait_until_read(self, ids):
        """The history and `tail` have all of these."""

        def has_read():
            self.supervise()
            return self._tail.stdout.count("\n") >= len(ids) and len(events_at(self._history)) >= len(ids)

        wait_for(has_read, "the history and tail to catch up", 300)

    def verify(self, changes):
        """`changes` are the replay's bytes. The counts are as those of `verifier.verify`."""
        with suppress(TimeoutError):
            self.wait_until_read(changes)
        faults, expected = Counter(), Counter(changes)
        read = {"the history": events_at(self._history), "tail": self._tail.stdout.encode().splitlines()}
        for name, events in read.items():
            faults[f"lost by {name}"] = (expected - Counter(events)).total()
            faults[f"doubled or invented by {name}"] = (Counter(events) - expected).total()

        # Timers go on ending incidents, so a second look could catch the page a moment ahead of `notify`.
        looks = []

        def agree():
            self.supervise()
            self._keep_watching()
            listed, taken = self._listed(), self._receiver.taken["webhook"]
            looks.append({"unanswered": ["serve"]} if listed is None else notifications.disagreements(listed, taken))
            return not any(looks[-1].values())

        with suppress(TimeoutError):
            wait_for(agree, seconds=120)
        for name, found in looks[-1].items():
            faults[name] = len(found)
            for one in found:
                self._log(f"{name}: {json.dumps(one)}")
        return Counter({**faults, **notifications.counts(self._receiver.taken["webhook"])})

    def _listed(self):
        """Returns the open incidents, or None if `serve` does not answer."""
        listed = []
        while not listed or len(listed) % 500 == 0:
            status, body = http_get(f"{self._running['serve'].url}/api/v1/incidents?limit=500&offset={len(listed)}")
            if status != 200:
                return None
            if not (page := json.loads(body)["items"]):
                break
            listed += page
        return listed

    def _keep_watching(self):
        """Nothing is resolved while a cluster is silent, and the load has ended."""
        for cluster in CLUSTERS:
            beat = {"type": "BOOKMARK", "object": {}, "cluster": cluster, "watching_since": self._began}
            self.pipeline.produce([beat | {"time": format_time(time.time() - 0.01)}], key=cluster)

    def close(self):
        self._receiver.close()
