"""Steady input from a thread, and the offline replay of it."""

import json
import threading
import time
from contextlib import contextmanager

import confluent_kafka

from benchmarks import workload
from statusflow.engine.intake import Rules
from statusflow.engine.local import LocalEngine
from statusflow.envelopes.decode import decode
from statusflow.model.times import format_time
from statusflow.model.wire import encode_json
from tests.support.objects import START, pod


class Load(threading.Thread):
    """Sends a tenth of the input twice. Beside it, a transactional producer commits some repeats and aborts poison."""

    def __init__(self, pipeline, seed, rate, roots):
        super().__init__(daemon=True)
        self.sent = []
        self.failures = []
        self._pipeline, self._rate = pipeline, rate
        self._events = workload.events(roots, seed, workload.Shape(pods=1, padded=False, trouble=0.8))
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
                # A time of its own makes each output independent of when the event was received, byte for byte.
                self.sent.append(value := encode_json(event | {"time": format_time(START + len(self.sent) / 1000)}))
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

    def stop(self):
        self._stopping.set()
        self.join()
        assert not self.failures, self.failures[:3]

    def replay(self, policy):
        """Changes and actions as bytes, and the records of `current`."""
        engine, changes, actions = LocalEngine(policy, Rules(), "default"), [], []
        for value in self.sent:
            published = engine.receive(decode(value))
            changes += published.changes
            actions += published.actions
        return changes, actions, {key: json.loads(encode_json(record)) for key, record in engine.current.items()}
