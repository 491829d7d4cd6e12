"""Runs statusflow with its defaults beside a real kubelet, and checks where a crashed container's log shows."""

import json
import time
from contextlib import closing, contextmanager

from statusflow.kafka.broker import LocalKafka
from statusflow.model.times import parse_time
from tests.collector.test_secrets import readable
from tests.notify.stand_ins import StandIns
from tests.support.pipeline import Pipeline
from tests.support.programs import statusflow, wait_for

_SIGNATURE = "MissingModule"
_LAST_LINE = "ModuleNotFoundError: No module named 'Zq7Imported_kernels'"
_LOG_TEXTS = ("Zq7Printed", "Zq7Imported", "No module named", "most recent call last", "loading weights")
_RECORD_SECONDS = 10


@contextmanager
def running_statusflow(cluster):
    """Kafka, a worker, `collect`, and `notify` with a Slack and a webhook of its own."""
    folder = cluster.plane.folder
    (folder / "kafka").mkdir()
    with (
        LocalKafka(folder / "kafka") as kafka,
        closing(StandIns()) as receivers,
        closing(Pipeline(kafka.bootstrap_servers, folder)) as pipeline,
    ):
        pipeline.worker()
        pipeline.start("collect", "--port", 0, "--kubeconfig", cluster.plane.kubeconfig).wait_until_ready()
        pipeline.start("notify", "--port", 0, env=receivers.configured(folder, "slack", "webhook")).wait_until_ready()
        yield _Checks(cluster, pipeline, receivers)


class _Checks:
    def __init__(self, cluster, pipeline, receivers):
        self._cluster, self._pipeline, self._receivers = cluster, pipeline, receivers

    def check_record(self, seen_at):
        """`seen_at` is when a watch of the API server first showed the crash."""
        wait_for(lambda: f'"signature": "{_SIGNATURE}"' in json.dumps(self._pipeline.current()), "the signature")
        seconds = time.time() - parse_time(seen_at)
        print(f"the signature was in the record {seconds:.1f} s after the crash was seen ...", end=" ", flush=True)
        assert seconds <= _RECORD_SECONDS

    def check_notification(self):
        for receiver in ("slack", "webhook"):
            told = json.dumps(self._receivers.taken[receiver][:1])
            assert _SIGNATURE in told, f"{receiver} was told {told}"
        assert not _texts_in(json.dumps(self._receivers.taken))

    def check_why(self):
        where = ("--kubeconfig", self._cluster.plane.kubeconfig, "-n", self._cluster.namespace)
        answer = statusflow("why", "deploy/ranker", "--direct", *where, check=False)
        assert _LAST_LINE in answer.stdout, answer.stdout + answer.stderr

    def check_topics(self):
        pipeline, held = self._pipeline, {}
        pipeline.drain()
        for topic in pipeline.admin.list_topics(timeout=30).topics:
            if topic.startswith(pipeline.prefix):
                name = topic.partition(".")[2].removesuffix(f".{pipeline.generation}")
                held[name] = b"".join(map(readable, pipeline.records(name))).decode(errors="replace")
        # If these could not be read as text, the lack of the log's words would prove nothing.
        for name in ("events", "facts", "changelog", "changes", "current"):
            assert _SIGNATURE in held[name], f"the topic {name} lacks the signature"
        assert not (found := {name: texts for name, text in held.items() if (texts := _texts_in(text))}), found
        print(f"none of the {len(held)} topics has text of the log ...", end=" ", flush=True)

    def evidence(self):
        """The events in which `collect` has sent what it read."""
        sent = self._pipeline.messages("events")
        found = [event for event in sent if event.get("object", {}).get("kind") == "Evidence"]
        assert found
        return [{key: event[key] for key in ("type", "object", "time")} for event in found]


def _texts_in(text):
    return [words for words in _LOG_TEXTS if words in text]
