"""`collect` as a process: what it writes, what it exports, and how it takes trouble."""

import json
import signal
import sys
import time

import pytest
from confluent_kafka.admin import AlterConfigOpType, ConfigEntry, ConfigResource

from statusflow.model.times import parse_time
from tests.collector.metrics import samples
from tests.support.cluster.namespace import PASSWORD
from tests.support.contract import check
from tests.support.programs import http_get, wait_for


@pytest.fixture
def collect(pipeline, namespace, plane):
    def start(*arguments, kubeconfig=plane.kubeconfig):
        return pipeline.start("collect", "--port", 0, "--kubeconfig", kubeconfig, "-n", namespace.name, *arguments)

    return start


def stubs_in(pipeline):
    return [record for record in pipeline.records("inventory") if not record.key().startswith(b"/claims/")]


def values(process, name, *labels):
    return {tuple(found.labels[label] for label in labels): found.value for found in samples(process, name)}


def test_topics_metrics_and_probes_with_one_kind_forbidden(collect, pipeline, namespace, plane, tmp_path):
    kubeconfig = plane.write_kubeconfig(tmp_path / "reader", {"token": namespace.account("reader", "cronjobs")})
    started = time.time()
    process = collect("--kind", "cj,pods", "--cluster", "eu", kubeconfig=kubeconfig).wait_until_ready()
    uid = namespace.cron_job("nightly")["metadata"]["uid"]
    namespace.patch("cronjobs", "nightly", {"spec": {"suspend": True}})
    namespace.delete("cronjobs", "nightly")
    process.wait_until(lambda: values(process, "published_events_total") == {(): 3}, "three events")

    key, events, stubs = f"eu/batch/CronJob/{namespace.name}/nightly", pipeline.records("events"), stubs_in(pipeline)
    check("events", pipeline.messages("events"))
    [beat, *_] = wait_for(lambda: [one for one in pipeline.messages("events") if "watching_since" in one], "a beat")
    # A kind that never could be watched leaves nothing outdated.
    assert (beat["type"], beat["cluster"], beat.get("problem")) == ("BOOKMARK", "eu", None)
    assert started < parse_time(beat["watching_since"]) <= parse_time(beat["time"])
    events = [record for record in events if b"BOOKMARK" not in record.value()]
    assert [(record.key().decode(), json.loads(record.value())["type"]) for record in events] == [
        ("eu", type) for type in ("ADDED", "MODIFIED", "DELETED")
    ]
    assert [(record.key().decode(), bool(record.value())) for record in stubs] == [
        (f"{key}/{uid}", True),
        (f"{key}/{uid}", False),
    ]
    assert stubs[0].timestamp()[1] <= events[0].timestamp()[1] <= events[2].timestamp()[1] <= stubs[1].timestamp()[1]

    assert values(process, "watch_up", "cluster", "group", "kind") == {
        ("eu", "", "discovery"): 1,
        ("eu", "batch", "CronJob"): 1,
        ("eu", "", "Pod"): 0,
    }
    heard = values(process, "last_heard_timestamp_seconds", "kind")
    assert heard["Pod",] == 0 < started < heard["CronJob",] < time.time()
    assert values(process, "events_total", "kind", "type")["CronJob", "DELETED"] == 1
    assert values(process, "errors_total", "kind", "reason")["Pod", "Forbidden"] >= 1
    assert http_get(f"{process.url}/readyz") == (
        200,
        f"degraded\neu: no permission to list and watch pods in {namespace.name}\n",
    )
    assert 'cannot list resource "pods"' in process.stderr
    assert process.stop() == 0


def test_an_edit_of_fields_that_are_not_sent_is_left_out_and_no_other_is(collect, pipeline, namespace):
    process = collect("--kind", "cj").wait_until_ready()
    namespace.cron_job("nightly")
    for step, suspend in enumerate((False, True, True, False)):
        namespace.patch("cronjobs", "nightly", {"metadata": {"finalizers": [f"example.com/step-{step}"]}})
        namespace.patch("cronjobs", "nightly", {"spec": {"suspend": suspend}})
    process.wait_until(lambda: values(process, "published_events_total") == {(): 3}, "three events")

    specs = [event["object"].get("spec") for event in pipeline.messages("events")]
    assert [spec["suspend"] for spec in specs if spec] == [False, True, False]
    assert values(process, "unchanged_events_total") == {(): 4}
    namespace.patch("cronjobs", "nightly", {"metadata": {"finalizers": None}})


@pytest.mark.parametrize("outage", ["frozen", "killed"])
def test_nothing_is_lost_while_kafka_is_away(collect, pipeline, kafka, namespace, outage):
    process = collect("--kind", "cj").wait_until_ready()
    namespace.cron_job("before")
    process.wait_until(lambda: values(process, "published_events_total") == {(): 1}, "the first event")
    (broker,) = kafka.nodes
    broker.process.send_signal(signal.SIGSTOP) if outage == "frozen" else broker.stop(kill=True)
    try:
        namespace.cron_job("during")
        namespace.patch("cronjobs", "during", {"spec": {"suspend": True}})
        namespace.delete("cronjobs", "during")
        process.wait_until(lambda: values(process, "kafka_wait_seconds")[()] > 1, "the wait to show")
    finally:
        if outage == "frozen":
            broker.process.send_signal(signal.SIGCONT)
        else:
            broker.start()
            broker.wait_until_up()

    process.wait_until(lambda: values(process, "published_events_total") == {(): 4}, "the rest")
    events = pipeline.messages("events")
    during = [event["type"] for event in events if event["object"]["metadata"].get("name") == "during"]
    assert during == ["ADDED", "MODIFIED", "DELETED"]


def test_heartbeats_wait_with_the_events_while_kafka_is_away(pipeline, kafka, namespace, plane):
    """Otherwise the workers would take the silence for a break, and hold the timers of that time."""
    hasty = (
        "from statusflow.collector import to_kafka; from statusflow.__main__ import main\n"
        "to_kafka.HEARTBEAT_SECONDS = to_kafka.WAITING_HEARTBEAT_SECONDS = 0.3; main()"
    )
    watching = ("--kubeconfig", plane.kubeconfig, "-n", namespace.name, "--kind", "cj")
    process = pipeline.start("collect", "--port", 0, *watching, command=[sys.executable, "-c", hasty])
    process.wait_until_ready()
    (broker,) = kafka.nodes
    broker.process.send_signal(signal.SIGSTOP)
    try:
        for seconds, name in ((1, "first"), (4, "second")):
            process.wait_until(lambda s=seconds: values(process, "kafka_wait_seconds")[()] > s, "the wait to show")
            namespace.cron_job(name)
        process.wait_until(lambda: values(process, "kafka_wait_seconds")[()] > 5, "the watch to hear it")
    finally:
        broker.process.send_signal(signal.SIGCONT)

    process.wait_until(lambda: values(process, "published_events_total") == {(): 2}, "the events")
    names = [event["object"]["metadata"].get("name") for event in pipeline.messages("events")]
    assert names.index("second") - names.index("first") > 1


def test_an_event_that_kafka_refuses_is_counted_and_stops_no_other(collect, pipeline, namespace):
    process = collect("--kind", "cj").wait_until_ready()
    namespace.cron_job("large")
    process.wait_until(lambda: values(process, "published_events_total") == {(): 1}, "the first event")
    limit = ConfigEntry("max.message.bytes", "20000", incremental_operation=AlterConfigOpType.SET)
    topic = ConfigResource("topic", pipeline.topic("events"), incremental_configs=[limit])
    pipeline.admin.incremental_alter_configs([topic])[topic].result()
    wait_for(lambda: pipeline.admin.describe_configs([topic])[topic].result()[limit.name].value == limit.value)

    namespace.patch("cronjobs", "large", {"metadata": {"labels": {f"label-{n}": "x" * 60 for n in range(700)}}})
    namespace.cron_job("small")
    process.wait_until(lambda: values(process, "published_events_total") == {(): 2}, "the small one")
    assert values(process, "errors_total", "kind", "reason") == {("CronJob", "Rejected"): 1}
    assert "a CronJob is left out" in process.stderr


def test_all_namespaces_wins_over_a_named_one(pipeline, plane, namespace):
    namespace.cron_job("nightly")
    arguments = ("--kubeconfig", plane.kubeconfig, "--kind", "cj", "-n", "default", "--all-namespaces")
    process = pipeline.start("collect", "--port", 0, *arguments).wait_until_ready()
    process.wait_until(lambda: namespace.name in json.dumps(pipeline.messages("events")), "the other namespace")


def test_an_inventory_from_a_newer_release_stops_it(collect, pipeline):
    pipeline.run("topics", "--partitions", 1)
    pipeline.produce([{"format": 2}], "inventory", key="k")
    process = collect()
    assert process.popen.wait(90) == 1
    assert f"{pipeline.topic('inventory')}: a record has format version 2" in process.stderr
    assert "Traceback" not in process.stderr


def test_a_role_for_one_namespace_is_no_fault(collect, plane, namespace, relay, tmp_path):
    kubeconfig = plane.write_kubeconfig(tmp_path / "own", {"token": namespace.account("own", "*")}, local=relay.url)
    process = collect(kubeconfig=kubeconfig).wait_until_ready()
    process.wait_until(lambda: len(relay.lists("namespaces")) > 1, "another try")
    assert http_get(f"{process.url}/readyz") == (200, "ok\n")
    assert set(values(process, "watch_up", "kind").values()) == {1}
    assert ("Forbidden",) not in values(process, "errors_total", "reason")
    (warning,) = [line for line in process.stderr.splitlines() if "WARNING" in line]
    assert f"no permission to list and watch namespaces in {namespace.name}" in warning


def test_warnings_of_both_apis_are_fed_and_collected_alike(collect, pipeline, namespace, plane):
    def messages():
        events = [found["object"] for found in pipeline.messages("events") if found["object"].get("kind") == "Event"]
        return sorted((event["apiVersion"], event.get("message") or event["note"]) for event in events)

    namespace.event("long", {"name": "web"}, message="x" * 100_000)
    namespace.event("normal", {"name": "web"}, "Pulled", "Normal")
    namespace.event("secret", {"name": "key"}, "FailedCreate", message=PASSWORD, kind="Secret")
    cut = "x" * 2045 + " ... " + "x" * 2046
    process = collect().wait_until_ready()
    process.wait_until(lambda: values(process, "published_events_total") == {(): 2}, "the Event and the Namespace")
    assert messages() == [("v1", cut)]
    assert [record.key().split(b"/")[2] for record in stubs_in(pipeline)] == [b"Namespace"]

    lists = (plane.get(f"{api}/namespaces/{namespace.name}/events") for api in ("/api/v1", "/apis/events.k8s.io/v1"))
    nameless = {"type": "Warning", "reason": "Failed", "message": "x", "involvedObject": {"kind": "Pod", "name": "web"}}
    assert "3 sent" in pipeline.run("feed", "-", input="\n".join(map(json.dumps, [*lists, nameless]))).stderr
    assert messages() == [("events.k8s.io/v1", cut), ("v1", "x"), ("v1", cut), ("v1", cut)]
