"""One real broker set up as a managed one is: a policy on topics, ACLs, and tokens that it checks with an issuer."""

import subprocess
from contextlib import closing
from pathlib import Path

import pytest

from statusflow.kafka import distribution
from statusflow.kafka.broker import free_ports
from tests.support.issuer import Issuer
from tests.support.pipeline import Pipeline
from tests.support.programs import missing, need


@pytest.fixture(scope="session")
def issuer():
    with closing(Issuer()) as started:
        yield started


@pytest.fixture(scope="module")
def managed(start_kafka, issuer, tmp_path_factory):
    """The broker, and the port that wants a token."""
    classes, [port] = tmp_path_factory.mktemp("policy"), free_ports(1)
    try:
        libraries = distribution.libraries(lambda _: None)
    except distribution.MissingProgram as error:
        missing(error)
    source = Path(__file__).with_name("StrictPolicy.java")
    subprocess.run([need("javac"), "-proc:none", "-cp", f"{libraries}/*", "-d", classes, source], check=True)
    oauth, listener = "org.apache.kafka.common.security.oauthbearer", "listener.name.oauth"
    properties = {
        "create.topic.policy.class.name": "StrictPolicy",
        "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
        "super.users": "User:ANONYMOUS;User:statusflow",
        f"{listener}.sasl.enabled.mechanisms": "OAUTHBEARER",
        f"{listener}.oauthbearer.sasl.jaas.config": f"{oauth}.OAuthBearerLoginModule required;",
        f"{listener}.oauthbearer.sasl.server.callback.handler.class": f"{oauth}.OAuthBearerValidatorCallbackHandler",
        # So a connection ends with its token.
        f"{listener}.oauthbearer.connections.max.reauth.ms": 3_600_000,
        "sasl.oauthbearer.jwks.endpoint.url": f"{issuer.url}/keys",
        "sasl.oauthbearer.expected.audience": "kafka",
        "sasl.oauthbearer.clock.skew.seconds": 0,
    }
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("JAVA_TOOL_OPTIONS", f"-Dorg.apache.kafka.sasl.oauthbearer.allowed.urls={issuer.url}/keys")
        kafka = start_kafka(properties=properties, listeners={"OAUTH": ("SASL_PLAINTEXT", port)}, class_path=[classes])
    yield kafka, port
    kafka.kill()


@pytest.fixture
def pipeline(managed, issuer, tmp_path):
    """Its commands log in by token. The test itself reads through the plain listener."""
    kafka, port = managed
    with closing(Pipeline(kafka.bootstrap_servers, tmp_path)) as made:
        login = {
            "bootstrap_servers": f"127.0.0.1:{port}",
            "security_protocol": "SASL_PLAINTEXT",
            "sasl_mechanism": "OAUTHBEARER",
            "sasl_username": "statusflow",
            "sasl_password": issuer.secret,
            "oauth_token_url": f"{issuer.url}/token",
            "oauth_audience": "kafka",
        }
        made.env |= {f"STATUSFLOW_{name.upper()}": value for name, value in login.items()}
        yield made
