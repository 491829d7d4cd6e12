"""`serve` and `get` say how old their data is, whichever part has stopped."""

import signal
import threading
import time
from contextlib import contextmanager

from statusflow.model.times import format_time
from tests.support.objects import deployment
from tests.support.programs import wait_for
from tests.web.site import Client

SOON = {"STATUSFLOW_STALE_AFTER": "6s", "STATUSFLOW_TICK_INTERVAL": "0.5s"}


@contextmanager
def heartbeats(pipeline, cluster):
    """As a collector sends them."""
    stopped, since = threading.Event(), format_time(time.time())

    def send():
        while not stopped.wait(0.3):
            beat = {"type": "BOOKMARK", "cluster": cluster, "time": format_time(time.time()), "watching_since": since}
            pipeline.produce([beat], key=cluster)

    thread = threading.Thread(target=send)
    thread.start()
    try:
        yield
    finally:
        stopped.set()
        thread.join()


def test_a_quiet_cluster_is_live_until_its_collector_or_the_worker_stops(pipeline):
    pipeline.env |= SOON
    worker = pipeline.worker("--partitions", 2)
    pipeline.feed([deployment() | {"cluster": cluster} for cluster in ("east", "west")])
    client = Client(pipeline.start("serve", "--port", 0).wait_until_ready().url)

    def warnings():
        return {one["cluster"]: one["warning"] for one in client.get("/api/v1/freshness")["clusters"]}

    with heartbeats(pipeline, "east"):
        with heartbeats(pipeline, "west"):
            wait_for(
                lambda: any(
                    one["cluster"] == "west" and one["watching_since"] for one in pipeline.messages("freshness")
                )
            )
            wait_for(lambda: warnings() == {"east": None, "west": None})
        wait_for(lambda: warnings() == {"east": None, "west": "what watches it has stopped, or cannot reach it"})
        said = pipeline.run("get").stderr
        assert "The data of east is" in said
        assert "warning: the data of west is" in said

        worker.popen.send_signal(signal.SIGSTOP)
        wait_for(lambda: "the workers have stopped" in (warnings()["east"] or ""))
        assert "the workers have stopped" in pipeline.run("get", "--cluster", "east", "-o", "json").stderr
        worker.popen.send_signal(signal.SIGCONT)
        wait_for(lambda: warnings()["east"] is None)


def test_after_kafka_comes_back_empty_the_old_roots_are_gone(pipeline, tmp_path):
    worker = pipeline.worker("--partitions", 1)
    pipeline.feed([deployment("old")])
    client = Client(pipeline.start("serve", "--port", 0, "--history", tmp_path / "history.db").wait_until_ready().url)
    wait_for(lambda: client.names() == ["old"] and client.get("/api/v1/history")["items"])

    worker.kill()
    own = [name for name in pipeline.admin.list_topics(timeout=30).topics if name.startswith(pipeline.prefix)]
    for deleted in pipeline.admin.delete_topics(own).values():
        deleted.result()
    wait_for(lambda: not set(own) & set(pipeline.admin.list_topics(timeout=30).topics))
    pipeline.worker("--partitions", 1)
    pipeline.feed([deployment("new-1"), deployment("new-2")])

    wait_for(lambda: client.names() == ["new-1", "new-2"])
    wait_for(lambda: client.names(at="now") == ["new-1", "new-2"])
    past = client.get("/api/v1/history")
    assert [item["event"]["data"]["resource"]["name"] for item in past["items"]] == ["old", "new-1", "new-2"]
    assert [gap["reason"] for gap in past["coverage"]["gaps"]] == ["Kafka lost its changes"]
