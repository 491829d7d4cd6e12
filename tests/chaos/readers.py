"""What reads the workers' output in a fault run: `notify`, `serve` with its history, and `tail`."""

import json
from collections import Counter
from contextlib import suppress

from tests.history.support import events_at
from tests.notify.stand_ins import StandIns
from tests.support.programs import http_get, wait_for

# Short, so that incidents open and end all through the run.
_BRISK = {"STATUSFLOW_HOLD": "2", "STATUSFLOW_FAILURE_LASTS": "10", "STATUSFLOW_FLAPPING_WINDOW": "5"}


class Readers:
    def __init__(self, pipeline, history, log):
        self.pipeline, self.exits = pipeline, []
        self._history, self._log, self._receiver = history, log, StandIns()
        self._env = _BRISK | self._receiver.configured(pipeline.folder, "webhook")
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
        with suppress(TimeoutError):
            wait_for(lambda: self.supervise() or not any(self._disagreements().values()), seconds=120)
        return Counter({**faults, **self._disagreements(), **self._told()})

    def _told(self):
        first, counts, open = {}, Counter({"unequal notifications": 0, "resolved without having opened": 0}), set()
        for event in self._receiver.taken["webhook"]:
            if first.setdefault(event["id"], event) is not event:
                counts["repeated notifications"] += 1
                counts["unequal notifications"] += event != first[event["id"]]
            elif event["type"].endswith(".opened"):
                open.add(event["subject"])
            elif event["type"].endswith(".resolved"):
                counts["resolved without having opened"] += event["subject"] not in open
        return {**counts, "notifications": len(first)}

    def _disagreements(self):
        """Between the incidents that are open and those that the receiver believes so."""
        last = {
            event["subject"]: event for event in {one["id"]: one for one in self._receiver.taken["webhook"]}.values()
        }
        believed = {
            _roots(event["data"]["incident"]) for event in last.values() if not event["type"].endswith(".resolved")
        }
        # The alert of a failure ends by itself, while the failure stays.
        expired = {_roots(one["data"]["incident"]) for one in last.values() if one["data"]["resolution"] == "expired"}
        status, body = http_get(f"{self._running['serve'].url}/api/v1/incidents?limit=500")
        if status != 200:
            return {"unanswered": 1}
        open = set(map(_roots, json.loads(body)["items"]))
        return {"incidents untold": len(open - believed - expired), "incidents left open": len(believed - open)}

    def close(self):
        self._receiver.close()


def _roots(incident):
    return tuple(root["id"] for root in incident["roots"])
