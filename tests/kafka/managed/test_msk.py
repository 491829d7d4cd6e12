"""Amazon MSK's tokens, from AWS's own SDK and signer. A stand-in plays the broker."""

import asyncio
import base64
import json
import os
import struct
import time
from datetime import UTC, datetime
from urllib.parse import parse_qsl, urlsplit

import pytest
from aiokafka import errors
from aiokafka.conn import create_conn
from aiokafka.protocol import admin

from statusflow import settings
from statusflow.errors import UsageError
from statusflow.kafka import connection, token_login, tokens

MSK = {"security_protocol": "SASL_SSL", "sasl_mechanism": "aws_msk_iam"}


@pytest.fixture(autouse=True)
def aws(monkeypatch, tmp_path):
    """Sets what a `credential_process` prints. The SDK has no other source, and asks no address."""
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    for name in ("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE", "BOTO_CONFIG"):
        monkeypatch.setenv(name, str(tmp_path / name))
    monkeypatch.setattr(tokens, "_shared", {})

    def give(key, seconds=None):
        printed = {"Version": 1, "AccessKeyId": key, "SecretAccessKey": "none", "SessionToken": f"of-{key}"}
        if seconds:
            printed["Expiration"] = datetime.fromtimestamp(time.time() + seconds, UTC).isoformat()
        (tmp_path / "printed").write_text(json.dumps(printed))
        (tmp_path / "AWS_CONFIG_FILE").write_text(f"[default]\ncredential_process = cat {tmp_path / 'printed'}\n")

    return give


def arguments():
    return connection.security(settings.load(**MSK, aws_region="eu-west-1"))


def token():
    return asyncio.run(arguments()["sasl_oauth_token_provider"].token())


def request_in(token):
    return urlsplit(base64.urlsafe_b64decode(f"{token}==").decode())


def key_in(token):
    return dict(parse_qsl(request_in(token).query))["X-Amz-Credential"].partition("/")[0]


@pytest.mark.process
def test_the_token_is_a_signed_request(aws):
    with pytest.raises(UsageError, match="--aws-region"):
        settings.load(**MSK)
    aws("KEY")

    query = dict(parse_qsl((url := request_in(token())).query))

    assert (arguments()["sasl_mechanism"], url.hostname) == ("OAUTHBEARER", "kafka.eu-west-1.amazonaws.com")
    assert (query["Action"], query["X-Amz-Security-Token"]) == ("kafka-cluster:Connect", "of-KEY")


def test_without_credentials_that_is_said():
    with pytest.raises(tokens.NoToken, match="NoCredentialsError"):
        token()


@pytest.mark.process
@pytest.mark.parametrize(("lasts", "kept_for", "renewed_after"), [(200, 100, 160), (3600, 600, 700), (None, 600, 700)])
def test_a_token_is_renewed_before_it_or_its_credentials_end(aws, monkeypatch, lasts, kept_for, renewed_after):
    aws("FIRST", lasts)
    token()
    aws("SECOND", 3600)
    start = time.time()

    def after(seconds):
        monkeypatch.setattr(tokens.time, "time", lambda: start + seconds)
        return key_in(token())

    assert (after(kept_for), after(renewed_after)) == ("FIRST", "SECOND")


async def broker(reader, writer):
    """It fails the login of any key but VALID at once, with no challenge."""
    while size := await reader.read(4):
        request = await reader.readexactly(*struct.unpack(">i", size))
        key, _, correlation = struct.unpack_from(">hhi", request)
        if key == admin.ApiVersionResponse_v0.API_KEY:
            answer = admin.ApiVersionResponse_v0(0, [(17, 1, 1), (36, 0, 0)])
        elif key == admin.SaslHandShakeResponse_v1.API_KEY:
            answer = admin.SaslHandShakeResponse_v1(0, ["OAUTHBEARER"])
        else:
            sent = request.partition(b"Bearer ")[2].strip(b"\x01").decode()
            code = 0 if key_in(sent) == "VALID" else errors.SaslAuthenticationFailed.errno
            answer = admin.SaslAuthenticateResponse_v0(code, f"Access denied for {sent}", b"")
        body = answer.encode()
        writer.write(struct.pack(">ii", len(body) + 4, correlation) + body)
    writer.close()


@pytest.mark.process
def test_credentials_that_end_unannounced_are_replaced_when_refused(aws):
    async def connect():
        async with await asyncio.start_server(broker, "127.0.0.1", 0) as server:
            plain = arguments() | {"security_protocol": "SASL_PLAINTEXT"}
            (await create_conn(*server.sockets[0].getsockname(), **plain)).close()

    aws("ENDED")
    held = token()
    aws("VALID")

    with pytest.raises(token_login.TokenRefused) as refusal:
        asyncio.run(connect())
    asyncio.run(connect())

    assert (held in str(refusal.value), key_in(token())) == (False, "VALID")
