"""The API and the page in this process, fed by the real engine, and a client for them."""

import asyncio
import http.client
import json
import threading
import time
from contextlib import AsyncExitStack
from urllib.parse import urlencode, urlsplit

from statusflow.engine.local import LocalEngine
from statusflow.engine.policy import Policy
from statusflow.engine.route.intake import Rules
from statusflow.history.ingest.batch import Heard, HistoryBatch
from statusflow.history.ingest.recorder import Recorder
from statusflow.history.storage.database import Database
from statusflow.ingest.envelopes.decode import decode
from statusflow.ingest.events import Heartbeat
from statusflow.metrics.endpoints import listening
from statusflow.model.wire import encode_json
from statusflow.records.freshness import freshness_of
from statusflow.settings import load
from statusflow.sources.engine_feed import EngineFeed
from statusflow.sources.from_kafka import KafkaSource
from statusflow.web.app import application
from statusflow.web.following import follow
from statusflow.web.server_state import ServerState
from tests.records.support import key_of
from tests.support.programs import wait_for


class Client:
    def __init__(self, url):
        self.url = url

    def open(self, path, *, method="GET", headers=None, **query):
        connection = http.client.HTTPConnection(urlsplit(self.url).netloc, timeout=60)
        target = f"{path}?{urlencode(query, doseq=True)}" if query else path
        connection.request(method, target, headers={"Connection": "close", **(headers or {})})
        return connection.getresponse()

    def get(self, path, *, expect=200, **options):
        with self.open(path, **options) as response:
            body = response.read()
        assert response.status == expect, body
        return json.loads(body)

    def names(self, **query):
        return [root["resource"]["name"] for root in self.get("/api/v1/roots", **query)["items"]]

    def stream(self, **options):
        return Stream(self.open("/api/v1/changes", **options))


class Stream:
    """Server-sent events, parsed as the HTML standard says."""

    def __init__(self, response):
        assert (response.status, response.headers["Content-Type"]) == (200, "text/event-stream")
        self.response, self.last_id = response, None

    def block(self):
        fields = {}
        while line := self.response.readline().decode().rstrip("\n"):
            name, _, value = line.partition(":")
            fields[name] = value.removeprefix(" ")
        assert fields, "the stream ended"
        self.last_id = fields.get("id", self.last_id)
        return fields

    def next(self):
        """The next event's name and data."""
        while "data" not in (fields := self.block()):
            pass
        return fields.get("event", "message"), json.loads(fields["data"])

    def name(self):
        """Of the root that the next change is about."""
        return self.next()[1]["data"]["resource"]["name"]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.response.close()


class Site(Client):
    def __init__(self, *, caught_up=True, port=0, database=None, **options):
        self.recorder = Recorder(database or Database.in_memory(), 90 * 86400)
        self.recorder.is_filling = False
        self.state, self.engine = ServerState(), LocalEngine(Policy(), Rules(), "default")
        self._feed = EngineFeed(self.engine, self.state)
        self._loop, self._stack = asyncio.new_event_loop(), AsyncExitStack()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        server = listening(application(self.state, self.recorder, **options), "127.0.0.1", port)
        super().__init__(self._run(self._stack.enter_async_context(server)))
        if caught_up:
            self.call(self.state.mark_caught_up)

    def _run(self, work):
        return asyncio.run_coroutine_threadsafe(work, self._loop).result(60)

    def call(self, function, *arguments):
        """The state belongs to the server's event loop."""

        async def work():
            return function(*arguments)

        return self._run(work())

    def feed(self, *events, ago=0):
        now = time.time() - ago
        self._show([self.engine.receive(decode(json.dumps(event).encode()), now) for event in events])

    def put(self, *records):
        for record in records:
            self.call(self.state.apply_record, key_of(record), json.dumps(record).encode())

    def announce(self, *changes):
        for change in changes:
            self.call(self.state.apply_change, json.dumps(change).encode())

    def store(self, **batch):
        self._run(self.recorder.store(HistoryBatch(**batch)))

    def hear(self, cluster="default", *, ago=0, watched=7200, problem=None):
        """A heartbeat of a watch that began `watched` seconds ago."""
        now = time.time()
        beat = Heartbeat(cluster=cluster, time=now - ago, watching_since=now - watched, problem=problem)
        self.call(self.state.freshness.hear, freshness_of(beat))
        self.store(heard=[Heard(cluster, beat.time, beat.watching_since)])

    def follow(self, pipeline, timing):
        """Fills the state from Kafka instead, and returns once it has caught up."""

        async def stop(task):
            task.cancel()
            await asyncio.wait([task])

        settings = load(bootstrap_servers=pipeline.bootstrap_servers, prefix=pipeline.prefix)
        self._stack.push_async_callback(
            stop, self.call(asyncio.create_task, follow(KafkaSource(settings, timing), self.state, self.recorder))
        )
        wait_for(lambda: self.state.caught_up)

    def _show(self, published):
        def apply():
            self._feed.catch_up()
            for part in published:
                for change in part.changes:
                    self.state.apply_change(change)

        self.store(
            events=[change for part in published for change in part.changes],
            revisions=[encode_json(record) for part in published for record in part.unannounced],
        )
        self.call(apply)

    def close(self):
        if not self._loop.is_closed():
            self._run(self._stack.aclose())
            self._loop.call_soon_threadsafe(self._loop.stop)
            self._thread.join()
            self._loop.close()
