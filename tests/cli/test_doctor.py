import json
from contextlib import closing

import pytest

from statusflow.kafka.broker import free_ports
from tests.support.objects import deployment
from tests.support.pipeline import Pipeline
from tests.support.programs import statusflow

NO_CLUSTER = {"KUBECONFIG": "absent"}


def troubles(done):
    """By their text. Each must have a remedy."""
    findings = [json.loads(line) for line in done.stdout.splitlines()]
    assert all(bool(one["remedy"]) == (one["result"] in ("warning", "problem")) for one in findings)
    assert done.returncode == any(one["result"] == "problem" for one in findings)
    return {one["text"]: one["remedy"] for one in findings if one["remedy"]}


@pytest.fixture
def new_pipeline(start_kafka, tmp_path):
    """On a broker that no group has used, and that makes its topic of offsets only when it is first asked."""
    kafka = start_kafka()
    with closing(Pipeline(kafka.bootstrap_servers, tmp_path)) as made:
        yield made
    kafka.kill()


def test_it_follows_a_set_up_from_nothing_to_health_and_to_a_stopped_sender(new_pipeline):
    pipeline = new_pipeline

    def doctor(*flags):
        return troubles(pipeline.run("doctor", "-o", "json", *flags, env=NO_CLUSTER, check=False))

    [(missing, remedy)] = doctor().items()
    assert ("missing: " in missing, "`statusflow topics`" in remedy) == (True, True)

    pipeline.run("topics", "--partitions", 2)
    pipeline.feed([deployment()])
    assert list(doctor()) == ["workers: 0; records that wait: 1", "no cluster has been heard of"]

    pipeline.worker("--tick-interval", 0.2)
    pipeline.drain()
    assert doctor() == {}

    pipeline.produce([b"junk"])
    pipeline.drain()
    rejected, silent = doctor("--stale-after", "1ms")
    assert (rejected, silent.startswith("default was last heard")) == ("input rejected in the last hour: 1", True)


@pytest.mark.parametrize("name", ["inventory", "notify"])
def test_a_topic_that_only_another_command_needs_is_checked_too(pipeline, name):
    pipeline.run("topics", "--partitions", 1)
    pipeline.recreate(name, 1, cleanup_policy="delete")

    wrong = f"{pipeline.topic(name)} has cleanup.policy=delete and would lose rows as they age"
    assert wrong in troubles(pipeline.run("doctor", "-o", "json", env=NO_CLUSTER, check=False))
    assert wrong in pipeline.run("topics", "--check", check=False).stderr


@pytest.mark.process
def test_one_part_that_fails_hides_no_other(tmp_path):
    (tmp_path / "settings.toml").write_text('[receivers.pager]\ntype = "pagerduty"\nkey_env = "PAGER_KEY"\n')
    flags = (
        "-b",
        f"127.0.0.1:{free_ports(1)[0]}",
        "--config",
        tmp_path / "settings.toml",
        "--history",
        tmp_path / "no.db",
    )

    cluster, kafka, receiver, history = troubles(
        statusflow("doctor", "-o", "json", *flags, "--context", "eu", env=NO_CLUSTER, check=False)
    )

    assert ("no kubeconfig" in cluster, "connection refused" in kafka) == (True, True)
    assert ("key_env names is not set" in receiver, "No such file" in history) == (True, True)
