"""TLS, mutual TLS, SASL and ACLs, on a real broker with a listener for each."""

import json
import re
import subprocess

import pytest
from confluent_kafka.admin import AclBinding, AclOperation, AclPermissionType, ResourcePatternType, ResourceType

from statusflow.kafka.broker import free_ports
from tests.support.objects import deployment
from tests.support.pipeline import Pipeline
from tests.support.programs import ROOT, need, wait_for

PASSWORD = "correct-horse"
LISTENERS = {"TLS": "SSL", "MUTUAL": "SSL", "SASL": "SASL_PLAINTEXT", "SASLTLS": "SASL_SSL"}


@pytest.fixture(scope="module")
def keys(tmp_path_factory):
    folder = tmp_path_factory.mktemp("keys")

    def certificate(name, options=""):
        command = (
            f"req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN={name} -keyout {name}.key -out {name}.crt {options}"
        )
        subprocess.run([need("openssl"), *command.split()], cwd=folder, check=True, capture_output=True)

    certificate("ca", "-addext keyUsage=critical,keyCertSign")
    for name in ("broker", "client"):
        certificate(
            name, "-CA ca.crt -CAkey ca.key -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE"
        )
    (folder / "broker.pem").write_text((folder / "broker.key").read_text() + (folder / "broker.crt").read_text())
    (folder / "password").write_text(PASSWORD + "\n")
    return folder


@pytest.fixture(scope="module")
def secured(start_kafka, keys):
    """The broker, and the port of each listener."""
    ports = dict(zip(LISTENERS, free_ports(4), strict=True))
    modules = "org.apache.kafka.common.security"
    properties = {
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": keys / "broker.pem",
        "ssl.truststore.type": "PEM",
        "ssl.truststore.location": keys / "ca.crt",
        "listener.name.mutual.ssl.client.auth": "required",
        "sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-256,SCRAM-SHA-512",
        "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
        "super.users": "User:ANONYMOUS;User:me;User:CN=client",
    }
    for listener in ("sasl", "sasltls"):
        users = f'user_me="{PASSWORD}" user_limited="{PASSWORD}"'
        properties[f"listener.name.{listener}.plain.sasl.jaas.config"] = (
            f"{modules}.plain.PlainLoginModule required {users};"
        )
        for bits in (256, 512):
            properties[f"listener.name.{listener}.scram-sha-{bits}.sasl.jaas.config"] = (
                f"{modules}.scram.ScramLoginModule required;"
            )
    scram = [f"--add-scram=SCRAM-SHA-{bits}=[name=me,password={PASSWORD}]" for bits in (256, 512)]
    listeners = {name: (protocol, ports[name]) for name, protocol in LISTENERS.items()}
    kafka = start_kafka(properties=properties, listeners=listeners, format_arguments=scram)
    yield kafka, ports
    kafka.kill()


@pytest.fixture
def connect(secured, keys, tmp_path):
    """A pipeline whose commands go through one listener. The test itself reads through the plain one."""
    kafka, ports = secured
    pipeline = Pipeline(kafka.bootstrap_servers, tmp_path)

    def through(listener, **settings):
        chosen = {"bootstrap_servers": f"127.0.0.1:{ports[listener]}", "security_protocol": LISTENERS[listener]}
        if "SSL" in LISTENERS[listener]:
            chosen["ssl_ca_file"] = "ca.crt"
        if "SASL" in LISTENERS[listener]:
            chosen |= {"sasl_username": "me", "sasl_password": PASSWORD}
        for name, value in (chosen | settings).items():
            pipeline.env[f"STATUSFLOW_{name.upper()}"] = (
                str(keys / value) if value and name.endswith("_file") else value
            )
        return pipeline

    yield through
    pipeline.close()


def use_every_command(pipeline):
    worker = pipeline.worker("--log-level", "DEBUG", "--stuck-after", "0.1", "--tick-interval", "0.2")
    tail = pipeline.start("tail", "--from-start")
    pipeline.feed([deployment(available=0)])
    tail.wait_until(lambda: "stuck" in tail.stdout, "the changes")
    assert json.loads(pipeline.run("get", "-o", "json").stdout)["status"] == "Progressing"
    assert worker.stop() == 0
    assert PASSWORD not in worker.stderr


@pytest.mark.parametrize(
    ("listener", "settings"),
    [
        ("TLS", {}),
        ("MUTUAL", {"ssl_cert_file": "client.crt", "ssl_key_file": "client.key"}),
        ("SASL", {"sasl_mechanism": "SCRAM-SHA-256"}),
        ("SASLTLS", {"sasl_mechanism": "SCRAM-SHA-512", "sasl_password": "", "sasl_password_file": "password"}),
    ],
)
def test_the_pipeline_works(connect, listener, settings):
    use_every_command(connect(listener, **settings))


def test_plain_with_exactly_the_acls_that_the_docs_list(connect):
    pipeline = connect("SASLTLS", sasl_username="limited")
    assert "Authorization" in pipeline.run("run", check=False).stderr

    row = re.search(r"^\| `run` \| (.*) \| (.*) \|$", (ROOT / "docs/operate/kafka.md").read_text(), re.M)
    rules = []
    for cell, kind, pattern in ((row[1], ResourceType.TOPIC, "PREFIXED"), (row[2], ResourceType.GROUP, "LITERAL")):
        for operation in re.findall(r"\b(Create|Read|Write|DescribeConfigs)\b", cell):
            allowed = AclOperation[operation.replace("Configs", "_Configs").upper()], AclPermissionType.ALLOW
            rules.append(AclBinding(kind, pipeline.prefix, ResourcePatternType[pattern], "User:limited", "*", *allowed))
    for created in pipeline.admin.create_acls(rules).values():
        created.result()
    pipeline.generation = 1
    pipeline.create("changelog", 2, cleanup_policy="compact")  # as release 0.1 leaves it, to be converted
    pipeline.generation = 3
    wait_for(lambda: pipeline.run("topics", check=False).returncode == 0)

    use_every_command(pipeline)


@pytest.mark.parametrize(
    ("command", "listener", "settings", "mention"),
    [
        ("run", "SASLTLS", {"sasl_password": "hunter2"}, "password is wrong"),
        ("feed -", "SASL", {"sasl_password": "hunter2", "sasl_mechanism": "SCRAM-SHA-512"}, "password is wrong"),
        ("serve", "SASL", {"sasl_password": "hunter2"}, "password is wrong"),
        ("tail", "TLS", {"ssl_ca_file": ""}, "not trusted"),
        ("get", "MUTUAL", {}, "--ssl-cert-file"),
        ("why a/b", "TLS", {"security_protocol": "PLAINTEXT", "ssl_ca_file": ""}, "--security-protocol"),
        ("topics", "SASL", {"security_protocol": "PLAINTEXT", "sasl_username": ""}, "--security-protocol"),
    ],
)
def test_a_wrong_credential_is_one_line(connect, command, listener, settings, mention):
    done = connect(listener, **settings).run(*command.split(), check=False, env={"STATUSFLOW_PORT": "0"})

    (line,) = [line for line in done.stderr.splitlines() if "Listening" not in line]
    assert (done.returncode, mention in line, "hunter2" in line) == (1, True, False), line
