"""Steady input from a thread, and the offline replay of it."""

import itertools
import json
import random
import threading
import time
from contextlib import contextmanager

import confluent_kafka

from benchmarks import workload
from statusflow.engine.local import LocalEngine
from statusflow.engine.route.intake import Rules
from statusflow.ingest.envelopes.decode import decode
from statusflow.model.times import format_time
from statusflow.model.wire import encode_json
from tests.support.objects import START, pod

CLUSTERS = ("eu", "us")
NODES = 40


def keyed_by_root(seed, roots):
    """Keys and events, for workers of any release. A time of its own makes each output the same in every run."""
    events = workload.events(roots, seed, workload.Shape(pods=1, padded=False, trouble=0.8))
    for number, (key, event) in enumerate(events):
        yield key, event | {"time": format_time(START + number / 1000)}


def as_collected(seed, roots, clock=time.time):
    """As `collect` sends them: keyed by cluster, dated as they happen, and with heartbeats. Nodes fail now and then."""
    chance, shape = random.Random(seed), workload.Shape(pods=1, padded=False, trouble=0.8, nodes=NODES)
    lives = {
        name: workload.cluster(workload.events(roots // len(CLUSTERS), seed + number, shape), NODES, warned=0.05)
        for number, name in enumerate(CLUSTERS)
    }
    lost, created, began = {}, {}, format_time(clock() - 1)
    for number in itertools.count():
        # A little early, because an event is dated no later than the broker took it.
        cluster, now = CLUSTERS[number % len(CLUSTERS)], format_time(clock() - 0.01)
        if number % 50 in (2, 3):
            event = {"type": "BOOKMARK", "object": {}, "watching_since": began}
        elif number > 5 * NODES and number % 500 in (4, 5):
            name = lost.pop(cluster, None) or lost.setdefault(cluster, f"node-{chance.randrange(NODES)}")
            event = workload.node(name, ready=cluster not in lost, version=number, since=now)
        else:
            _, event = next(lives[cluster])
        # An object that was created long ago would count as inventory, of which `notify` sends only summaries.
        if row := event["object"].get("id"):
            event = event | {"object": event["object"] | {"created_at": created.setdefault((cluster, row), now)}}
        elif metadata := event["object"].get("metadata"):
            born = created.setdefault((cluster, metadata["uid"]), now)
            event = event | {"object": event["object"] | {"metadata": metadata | {"creationTimestamp": born}}}
        yield cluster, event | {"cluster": cluster, "time": now}


class Load(threading.Thread):
    """Sends a tenth of the input twice. Beside it, a transactional producer commits some repeats and aborts poison."""

    def __init__(self, pipeline, rate, events):
        super().__init__(daemon=True)
        self.sent = []
        self.failures = []
        self._pipeline, self._rate = pipeline, rate
        self._events = events
        self._stopping, self._turn, self._is_paused = threading.Event(), threading.Lock(), False

    def run(self):
        while not self._stopping.wait(0.05):
            with self._turn:
                if not self._is_paused:
                    self._send_until_paused()

    def _send_until_paused(self):
        """With a new producer, which knows the topic as it is now."""
        topic = self._pipeline.topic("events")
        patient = {"enable.idempotence": True, "message.timeout.ms": 0, "queue.buffering.max.messages": 10**6}
        producer = confluent_kafka.Producer(self._pipeline.client | patient)
        began = time.monotonic() - len(self.sent) / self._rate
        while not (self._stopping.wait(0.05) or self._is_paused):
            while len(self.sent) < (time.monotonic() - began) * self._rate:
                key, event = next(self._events)
                self.sent.append(value := encode_json(event))
                for _ in range(2 if len(self.sent) % 10 == 0 else 1):
                    producer.produce(
                        topic, value, key, on_delivery=lambda error, _: error and self.failures.append(error)
                    )
            producer.poll(0)
        if producer.flush(120):
            self.failures.append("not all input was delivered")

    @contextmanager
    def paused(self):
        """All that was sent has been delivered."""
        self._is_paused = True
        with self._turn:
            yield
            self._is_paused = False

    def transact(self):
        producer = confluent_kafka.Producer(self._pipeline.client | {"transactional.id": self._pipeline.prefix})
        producer.init_transactions(60)
        for value, end in (
            (self.sent[0], producer.commit_transaction),
            (encode_json(pod(of=None)), producer.abort_transaction),
        ):
            producer.begin_transaction()
            for partition in range(8):
                producer.produce(self._pipeline.topic("events"), value, partition=partition)
            producer.flush(60)
            end(60)

    def stop(self, quiet_seconds=0):
        """The clusters that have heartbeats are watched for that much longer, while nothing happens in them."""
        self._stopping.set()
        self.join()
        time.sleep(quiet_seconds)
        self._send_last_word()
        assert not self.failures, self.failures[:3]

    def _send_last_word(self):
        """Each cluster with heartbeats is watched to the very end, so that its timers stop where a replay's do."""
        beats = (json.loads(value) for value in reversed(self.sent[-200:]) if b"BOOKMARK" in value)
        end = format_time(time.time() - 0.01)
        for cluster, beat in {beat["cluster"]: beat for beat in beats}.items():
            self.sent.append(value := encode_json(beat | {"time": end}))
            self._pipeline.produce([value], key=cluster)

    def replay(self, policy):
        """Of all that was sent, in the order in which it happened: changes and actions as bytes, and `current`."""
        engine, changes, actions = LocalEngine(policy, Rules(), "default"), [], []
        for value in self.sent:
            published = engine.receive(decode(value))
            changes += published.changes
            actions += published.actions
        return changes, actions, {key: json.loads(encode_json(record)) for key, record in engine.current.items()}
