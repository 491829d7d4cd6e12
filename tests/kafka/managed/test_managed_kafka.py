import asyncio
import json
import shlex
import time

import pytest
from confluent_kafka.admin import AclBinding, AclOperation, AclPermissionType, ResourcePatternType, ResourceType

from statusflow import settings
from statusflow.errors import BrokerError
from statusflow.kafka import connection, tokens, topics
from tests.support.objects import deployment
from tests.support.pipeline import Pipeline
from tests.support.programs import statusflow, wait_for


def test_topics_are_made_with_what_is_allowed_and_each_refusal_is_said(pipeline):
    said = pipeline.run("topics").stderr

    refused = ("max.message.bytes=16777216", "min.compaction.lag.ms=", "min.insync.replicas=", "segment.ms=")
    assert [said.count(f"Kafka refused {setting}") for setting in refused] == [1] * 4
    made = asyncio.run(topics.ensure(pipeline.settings(), pipeline.topic("events"), create=False))
    config = made[pipeline.topic("events")].config
    assert (config["max.message.bytes"], config["message.timestamp.type"]) == ("8388608", "LogAppendTime")

    done = pipeline.run("topics", "--prefix", "uncompacted", check=False)
    assert (done.returncode, "not in this tier" in done.stderr, "topics --print" in done.stderr) == (1, True, True)


def test_a_pipeline_outlives_its_tokens_and_an_issuer_that_is_away(pipeline, issuer, monkeypatch):
    monkeypatch.setattr(issuer, "lifetime", 6)
    worker = pipeline.worker("--partitions", 2, "--log-level", "DEBUG")
    tail = pipeline.start("tail", "--from-start")

    for name, is_away in (("first", False), ("second", True), ("third", False)):
        pipeline.produce([deployment(name)])
        tail.wait_until(lambda name=name: name in tail.stdout, name)
        if name != "third":
            issuer.is_down, last = is_away, issuer.issued[-1]["exp"]
            wait_for(lambda last=last: time.time() > last + 1, "every token so far to run out")
            issuer.is_down = False

    assert worker.stop() == 0
    assert "token cannot be renewed: the issuer" in worker.stderr
    assert (issuer.secret in worker.stderr, "eyJ" in worker.stderr) == (False, False)


@pytest.mark.parametrize(
    ("wrong", "cause"),
    [
        ({"STATUSFLOW_SASL_PASSWORD": "hunter2"}, "answered 401 invalid_client"),
        ({"STATUSFLOW_OAUTH_AUDIENCE": "shop"}, "refuses the token"),
        ({"STATUSFLOW_OAUTH_TOKEN_URL": "http://issuer.invalid/token"}, "must begin with https://"),
    ],
)
def test_a_wrong_login_is_one_line(pipeline, wrong, cause):
    done = pipeline.run("get", env=wrong, check=False)

    [line] = done.stderr.splitlines()
    assert (done.returncode, cause in line, "hunter2" in line) == (1, True, False), line


def test_doctor_names_the_acls_that_a_user_lacks(pipeline):
    pipeline.run("topics")
    grant = ResourcePatternType.PREFIXED, "User:reader", "*", AclOperation.READ, AclPermissionType.ALLOW
    for created in pipeline.admin.create_acls([AclBinding(ResourceType.TOPIC, pipeline.prefix, *grant)]).values():
        created.result()

    def findings(user):
        done = pipeline.run("doctor", "--only", "kafka", "-o", "json", "--sasl-username", user, check=False)
        return {one["text"].partition(":")[0]: one for one in map(json.loads, done.stdout.splitlines())}

    found = wait_for(lambda: "the topics' ACLs let this user do serve" in (seen := findings("reader")) and seen)
    lacking = found["this user cannot do collect"]
    assert (lacking["result"], "User:reader --operation Write" in lacking["remedy"]) == ("warning", True)
    assert findings("nobody")["this user cannot do serve"]["result"] == "problem"


def test_what_topics_prints_is_what_a_worker_accepts(kafka, tmp_path):
    plain = Pipeline(kafka.bootstrap_servers, tmp_path)
    script = statusflow("topics", "--print", "--prefix", plain.prefix, "--replication", 1, "--partitions", 2).stdout
    for words in filter(None, (shlex.split(line, comments=True) for line in script.splitlines())):
        name, partitions = (words[words.index(flag) + 1] for flag in ("--topic", "--partitions"))
        plain.create(name.partition(".")[2], int(partitions), **dict(word.split("=") for word in words if "=" in word))

    done = plain.run("topics")
    assert ("created" in done.stdout, done.stderr) == (False, "")


def test_settings_that_a_broker_leaves_out_of_its_answer(pipeline, monkeypatch):
    pipeline.run("topics")
    describe, names = connection.AIOKafkaAdminClient.describe_configs, topics.Topics(pipeline.prefix)

    async def tell_nothing(admin, resources):
        responses = await describe(admin, resources)
        for response in responses:
            response.resources = [(*resource[:-1], []) for resource in response.resources]
        return responses

    monkeypatch.setattr(connection.AIOKafkaAdminClient, "describe_configs", tell_nothing)
    found = asyncio.run(topics.ensure(pipeline.settings(), *names.configs(), create=False))

    [risk] = topics.risks(names, found)
    assert ("does not tell the cleanup.policy" in risk, found[names.events].max_bytes) == (True, 10**6)


@pytest.fixture
def signs_wrongly(issuer, monkeypatch):
    """Makes that many of the next tokens ones which the broker refuses, though they last 10 minutes."""

    def spoil(count):
        token, spoilt = issuer.token, iter(range(count))
        monkeypatch.setattr(
            issuer, "token", lambda who, audience: token(who, "shop" if next(spoilt, -1) >= 0 else audience)
        )

    monkeypatch.setattr(tokens, "_shared", {})
    return spoil


def by_token(pipeline, monkeypatch):
    for variable in pipeline.env.items():
        monkeypatch.setenv(*variable)
    return settings.load()


def test_a_refused_token_is_replaced_and_an_accepted_one_is_kept(pipeline, issuer, signs_wrongly, monkeypatch):
    signs_wrongly(1)
    before = len(issuer.issued)
    for _ in range(3):
        asyncio.run(connection.check_reachable(by_token(pipeline, monkeypatch)))
    assert len(issuer.issued) - before == 2


def test_a_broker_that_refuses_all_tokens_does_not_flood_the_issuer(pipeline, issuer, signs_wrongly, monkeypatch):
    signs_wrongly(1000)
    monkeypatch.setattr(tokens, "_PAUSE_SECONDS", 600)
    before = len(issuer.issued)
    for _ in range(4):
        with pytest.raises(BrokerError, match="refuses the token"):
            asyncio.run(connection.check_reachable(by_token(pipeline, monkeypatch)))
    assert len(issuer.issued) - before == 2


def test_a_running_worker_recovers_from_a_refused_token(pipeline, issuer, signs_wrongly, monkeypatch):
    monkeypatch.setattr(issuer, "lifetime", 6)
    worker = pipeline.worker("--partitions", 1)
    last = issuer.issued[-1]["exp"]
    signs_wrongly(1)
    issuer.lifetime = 600
    worker.wait_until(lambda: time.time() > last + 1, "its connections to end with their token")

    pipeline.produce([deployment("after")])

    wait_for(pipeline.changes, lambda: f"a change:\n{worker.stderr}")
    assert worker.stderr.count("Kafka has refused the token") == 1
    assert worker.stop() == 0
