"""The only broker goes away, and comes back."""

from tests.support.objects import deployment
from tests.support.pipeline import Pipeline
from tests.support.programs import http_get


def test_a_worker_says_so_outlasts_it_and_can_be_stopped_meanwhile(start_kafka, tmp_path):
    kafka = start_kafka()
    (node,), pipeline = kafka.nodes, Pipeline(kafka.bootstrap_servers, tmp_path)
    try:
        stopped = pipeline.worker()
        tail = pipeline.start("tail", "--from-start")
        # Its first counts fall due in the outage, for a topic that it has not looked up yet.
        worker = pipeline.worker("--metrics-interval", 4)
        tail.wait_until(lambda: "Following" in tail.stderr, "the start")
        node.stop(kill=True)

        worker.wait_until(lambda: http_get(f"{worker.url}/readyz") == (503, "Kafka does not answer\n"), "the alarm")
        tail.wait_until(lambda: "Kafka does not answer" in tail.stderr, "the warning")
        assert (stopped.stop(), "Traceback" in stopped.stderr) == (0, False)

        node.start()
        node.wait_until_up()
        worker.wait_until_ready()
        pipeline.feed([deployment()])
        tail.wait_until(lambda: "Healthy" in tail.stdout, "the change")
        assert worker.alive
    finally:
        pipeline.close()
        kafka.kill()
