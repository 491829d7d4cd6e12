"""With real Kafka: what was told outlasts an upgrade, the loss of its topic, and the broker's absence."""

import time

import pytest

from tests.notify.support import Service, failed_job, lose, metric, on_one_node, take_events
from tests.support import release
from tests.support.objects import START
from tests.support.pipeline import Pipeline
from tests.support.programs import wait_for


def happen(pipeline, story):
    pipeline.produce(take_events(story), key="in order")
    story.now = int(time.time() - START)


def at_work(pipeline, env, *flags):
    notify = pipeline.start("notify", "--port", 0, "--session-timeout", 6, *flags, env=env).wait_until_ready()
    notify.wait_until(lambda: metric(notify, "active"), "its turn")
    return notify


def held_open(services):
    last = {event["dedup_key"]: event["event_action"] for event in services.taken["pagerduty"]}
    return {key for key, action in last.items() if action == "trigger"}


def triggers(services):
    return [event["payload"]["summary"] for event in services.taken["pagerduty"] if "payload" in event]


def test_what_the_last_release_had_open_is_carried_on_or_resolved_and_not_told_again(
    pipeline, story, services, alertmanager, tmp_path
):
    story.now = int(time.time() - START)
    env = services.configured(pipeline.folder, "pagerduty", more='hold = "1s"')
    earlier, flags = release.unpack(tmp_path, "0.2"), ("--alertmanager", alertmanager.url)
    worker, notify = pipeline.worker(env=earlier), at_work(pipeline, env | earlier, *flags)
    pulling, (node, others) = [Service(story, f"pulls-{n}") for n in range(4)], on_one_node(story, 6)
    mended, looping = Service(story, "mended"), Service(story, "looping")
    happen(pipeline, story)
    [one.fail_to_pull() for one in pulling], lose(node, others), mended.fail_to_start(), looping.crash()
    jobs = [failed_job(story, f"sweep-{n}") for n in range(3)]
    happen(pipeline, story)
    wait_for(lambda: len(held_open(services)) == len(alertmanager.alerts()) == 4 + 3 + 2 + 3)
    wait_for(lambda: metric(notify, 'waiting{receiver="pagerduty"}') == 0)
    told, fingerprints = triggers(services), {alert["fingerprint"] for alert in alertmanager.alerts()}

    worker.stop(), notify.stop()
    mended.recover(), happen(pipeline, story)
    pipeline.worker(), pipeline.drain()
    at_work(pipeline, env, *flags)
    wait_for(lambda: len(held_open(services)) == len(alertmanager.alerts()) == 11)
    # As a collector does when it is replaced, all objects are sent again.
    for one in (*pulling, *others, looping):
        one.pod.set(), one.root.set()
    node.set(), [job.set() for job in jobs], happen(pipeline, story)
    Service(story, "new").fail_to_start(), happen(pipeline, story)
    wait_for(lambda: len(triggers(services)) > len(told))

    node.ready(), [one.recover() for one in (*pulling, *others)], looping.root.delete(), happen(pipeline, story)
    wait_for(
        lambda: len(held_open(services)) == len(alertmanager.alerts()) == len(jobs) + 1, lambda: triggers(services)
    )
    assert [title.partition(":")[0] for title in triggers(services)[len(told) :]] == [
        "Deployment ml/new is Degraded, not serving"
    ]
    assert len({alert["fingerprint"] for alert in alertmanager.alerts()} - fingerprints) == 1


@pytest.mark.parametrize("is_running", [False, True])
def test_the_loss_of_the_topic_strands_no_page(pipeline, story, services, is_running):
    story.now = int(time.time() - START)
    env = services.configured(pipeline.folder, "pagerduty", more='hold = "1s"')
    pipeline.worker()
    notify, first, second = at_work(pipeline, env), Service(story, "first"), Service(story, "second")
    first.fail_to_start(), second.fail_to_start(), happen(pipeline, story)
    wait_for(lambda: len(held_open(services)) == 2 and metric(notify, 'waiting{receiver="pagerduty"}') == 0)

    if is_running:
        pipeline.delete("notify")
        notify.wait_until(lambda: "being stored again" in notify.stderr, "the loss to be noticed")
        wait_for(lambda: len(pipeline.records("notify")) >= 3)
    notify.stop()
    if not is_running:
        pipeline.delete("notify")
    story.now = int(time.time() - START) + 1
    wait_for(lambda: time.time() - START > story.now)
    first.recover(), happen(pipeline, story), pipeline.drain()
    at_work(pipeline, env)
    wait_for(lambda: len(held_open(services)) == 1)
    second.recover(), happen(pipeline, story)
    wait_for(lambda: not held_open(services))
    assert len({event["dedup_key"] for event in services.taken["pagerduty"] if "payload" in event}) == 2


def test_it_tells_that_kafka_is_away_although_it_can_store_nothing(start_kafka, tmp_path, services):
    kafka = start_kafka()
    (broker,), pipeline = kafka.nodes, Pipeline(kafka.bootstrap_servers, tmp_path)
    try:
        env = services.configured(tmp_path, "pagerduty", more='hold = "1s"\nstale_after = "8s"')
        pipeline.worker("--tick-interval", 1)
        wait_for(lambda: pipeline.records("freshness"))
        notify = at_work(pipeline, env)
        broker.stop(kill=True)
        notify.wait_until(lambda: held_open(services), "the page")
        assert triggers(services)[0].startswith("statusflow is blind: its pipeline has stopped")

        broker.start()
        notify.wait_until(lambda: not held_open(services) and metric(notify, "storing"), "the resolution")
    finally:
        pipeline.close()
        kafka.kill()
