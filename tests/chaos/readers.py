"""What reads the workers' output in a fault run: `notify`, `serve` with its history, and `tail`."""

import json
import time
from collections import Counter
from contextlib import suppress

from statusflow.model.times import format_time
from tests.chaos.load import CLUSTERS
from tests.history.support import events_at
from tests.notify.stand_ins import StandIns
from tests.support.programs import http_get, wait_for

# Short, so that incidents open and end all through the run.
_BRISK = {
    "STATUSFLOW_STALE_AFTER": "30",
    "STATUSFLOW_HOLD": "2",
    "STATUSFLOW_FAILURE_LASTS": "10",
    "STATUSFLOW_FLAPPING_WINDOW": "5",
}


class Readers:
    def __init__(self, pipeline, history, log):
        self.pipeline, self.exits = pipeline, []
        self._history, self._log, self._receiver = history, log, StandIns()
        self._env = _BRISK | self._receiver.configured(pipeline.folder, "webhook")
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
            looks.append(self._disagreements())
            return not any(looks[-1].values())

        with suppress(TimeoutError):
            wait_for(agree, seconds=120)
        return Counter({**faults, **looks[-1], **self._told()})

    def _told(self):
        first, counts, open = {}, Counter({"unequal notifications": 0, "resolved without having opened": 0}), set()
        for event in self._receiver.taken["webhook"]:
            if first.setdefault(event["id"], event) is not event:
                counts["repeated notifications"] += 1
                counts["unequal notifications"] += event != first[event["id"]]
            elif event["type"].endswith(".opened"):
                open.add(event["subject"])
            elif event["type"].endswith(".resolved"):
                counts["resolved without having opened"] += not (event["subject"] in open or event["data"]["unopened"])
        return {**counts, "notifications": len(first)}

    def _disagreements(self):
        """Between the incidents that are open and those that the receiver believes so."""
        last = {one["subject"]: one for one in {one["id"]: one for one in self._receiver.taken["webhook"]}.values()}
        believed = [_names(one["data"]["incident"]) for one in last.values() if not one["type"].endswith(".resolved")]
        ever = set().union(*(_names(one["data"]["incident"]) for one in self._receiver.taken["webhook"]))
        listed = []
        while not listed or len(listed) % 500 == 0:
            status, body = http_get(f"{self._running['serve'].url}/api/v1/incidents?limit=500&offset={len(listed)}")
            if status != 200:
                return {"unanswered": 1}
            if not (page := json.loads(body)["items"]):
                break
            listed += page

        def is_told(incident):
            # The alert of a failure ends by itself. That of a Node ends once its workloads have moved.
            is_over = incident["expired"] or (incident["node"] and all(root["ended"] for root in incident["roots"]))
            return not _names(incident).isdisjoint(ever if is_over else set().union(*believed))

        open = set().union(*(_names(incident) for incident in listed if not incident["expired"]))
        return {
            "incidents untold": sum(not is_told(incident) for incident in listed),
            "incidents left open": sum(names.isdisjoint(open) for names in believed),
        }

    def _keep_watching(self):
        """Nothing is resolved while a cluster is silent, and the load has ended."""
        for cluster in CLUSTERS:
            beat = {"type": "BOOKMARK", "object": {}, "cluster": cluster, "watching_since": self._began}
            self.pipeline.produce([beat | {"time": format_time(time.time() - 0.01)}], key=cluster)

    def close(self):
        self._receiver.close()


def _names(incident):
    """An alert and a listed incident are the same if they have one of these in common."""
    return {incident["id"], *(root["id"] for root in incident["roots"])}
