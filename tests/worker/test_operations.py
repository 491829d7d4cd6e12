"""What operators do to topics under running processes. Nothing may be skipped in silence, or stall looking ready."""

import re
import signal
import sys

import pytest

from tests.support.objects import deployment
from tests.support.programs import http_get, wait_for

SUBSCRIBER = """
import asyncio, logging, sys, statusflow

logging.basicConfig()

async def main():
    async for event in statusflow.subscribe(group=sys.argv[1], from_start="from-start" in sys.argv):
        print(event.data.resource.name, flush=True)
        if event.data.resource.name == "last":
            break

asyncio.run(main())
"""


def deployments(prefix, count):
    return [deployment(f"{prefix}-{n}") for n in range(count)]


def names(pipeline):
    return {record["resource"]["name"] for record in pipeline.current().values()}


def subscriber(pipeline, *arguments):
    return pipeline.start(f"{pipeline.prefix}-pager", *arguments, command=[sys.executable, "-c", SUBSCRIBER])


def expired_count(worker):
    return sum(map(float, re.findall(r"expired_records_total\S+ (\S+)", http_get(f"{worker.url}/metrics")[1])))


@pytest.fixture
def worker(pipeline):
    started = pipeline.worker("--partitions", 2, "--tick-interval", 0.5, "--session-timeout", 30)
    pipeline.produce(deployments("old", 4))
    pipeline.drain()
    return started


def test_a_new_input_topic_is_read_from_its_start_even_if_it_has_outgrown_the_old(pipeline, worker):
    worker.popen.send_signal(signal.SIGSTOP)
    pipeline.recreate("events", 2)
    pipeline.produce(deployments("new", 20))
    worker.popen.send_signal(signal.SIGCONT)
    worker.wait_until(lambda: len(names(pipeline)) == 24, "the new topic's events")
    assert "events was deleted and made again" in worker.stderr

    pipeline.grow("events", 3)
    pipeline.produce(deployments("grown", 1), partition=2)
    worker.wait_until(lambda: "grown-0" in names(pipeline), "the new partition's event")


def test_deleted_outputs_are_made_and_written_again(pipeline, worker):
    pipeline.recreate("current", 1, cleanup_policy="compact")
    worker.wait_until(lambda: len(names(pipeline)) == 4, "the records")

    url = worker.wait_until_ready().url
    pipeline.delete("changes")
    wait_for(lambda: http_get(f"{url}/readyz") == (503, f"the topic {pipeline.topic('changes')} is missing\n"))
    pipeline.produce(deployments("new", 1))
    worker.wait_until(lambda: "new-0" in names(pipeline) and "changes was deleted" in worker.stderr, "the restart")
    pipeline.drain()
    assert "new-0" in {change["data"]["resource"]["name"] for change in pipeline.changes()}


def test_a_new_facts_topic_ends_the_worker_with_the_remedy_and_commits_no_input(pipeline, worker):
    before = pipeline.offsets("events")
    pipeline.recreate("facts", 2)
    pipeline.produce(deployments("new", 20))

    assert worker.popen.wait(90) == 1
    assert "delete both topics" in worker.stderr.splitlines()[-1]
    assert [committed for committed, _ in pipeline.offsets("events")] == [committed for committed, _ in before]


def test_input_that_expires_unread_is_counted(pipeline, worker):
    worker.popen.send_signal(signal.SIGSTOP)
    # The fetch that is under way may still bring the first.
    for _ in range(2):
        pipeline.produce(deployments("unread", 5), partition=0)
        pipeline.expire("events")
    worker.popen.send_signal(signal.SIGCONT)
    worker.wait_until(lambda: expired_count(worker) >= 5, "the count")
    pipeline.drain()
    assert (worker.stop(), "expired unread" in worker.stderr) == (0, True)

    pipeline.admin.delete_consumer_groups([pipeline.prefix])[pipeline.prefix].result()
    without_offsets = pipeline.worker()
    without_offsets.wait_until(lambda: expired_count(without_offsets) == 14, "all that is gone")


@pytest.mark.parametrize("count", [1, 20], ids=["shorter than the old", "longer"])
def test_readers_follow_a_new_changes_topic_and_say_so(pipeline, worker, count):
    readers = pipeline.start("tail", "--from-start"), subscriber(pipeline, "from-start")
    for reader in readers:
        reader.wait_until(lambda reader=reader: reader.stdout.count("old-") == 4, "the old changes")
        reader.popen.send_signal(signal.SIGSTOP)
    pipeline.recreate("changes", 2)
    pipeline.produce(deployments("new", count))
    pipeline.drain()

    for reader in readers:
        reader.popen.send_signal(signal.SIGCONT)
        reader.wait_until(lambda reader=reader: reader.stdout.count("new-") == count, "the new changes")
        assert "was deleted and made again" in reader.stderr


def test_a_subscriber_leaves_cleanly_and_is_told_what_it_missed(pipeline, worker):
    first = subscriber(pipeline)
    first.wait_until(lambda: "passes over 4 earlier changes" in first.stderr, "the warning")
    pipeline.produce([deployment("last")])
    assert first.popen.wait(90) == 0
    # It has said goodbye, which it cannot once asyncio.run has cancelled its client's tasks.
    group = f"{pipeline.prefix}-pager"
    assert pipeline.admin.describe_consumer_groups([group])[group].result().members == []

    pipeline.produce(deployments("unread", 3))
    pipeline.drain()
    pipeline.expire("changes")
    second = subscriber(pipeline)
    second.wait_until(lambda: sum(map(int, re.findall(r"(\d+) changes expired", second.stderr))) == 4, "the warnings")
