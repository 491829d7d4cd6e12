"""Kafka clients that are set up from the settings, and that fail with one line which names the cause."""

import asyncio
import os
import socket
import ssl
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from functools import partial
from typing import Any

from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, errors
from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.conn import collect_hosts, create_conn
from aiokafka.protocol.metadata import MetadataRequest

from statusflow.errors import BrokerError, NoBroker, UsageError
from statusflow.kafka import token_login, tokens
from statusflow.settings import Settings, read_secret

CONNECT_SECONDS = 8
MAX_RECORD_BYTES = 16 * 2**20
_BROKERS_TRIED = 15


def security(settings: Settings) -> dict[str, Any]:
    """The arguments that all of aiokafka's clients share."""
    found: dict[str, Any] = {"security_protocol": settings.security_protocol}
    if settings.security_protocol.endswith("SSL"):
        found["ssl_context"] = _ssl_context(settings)
    if settings.logs_in_by_token:
        token_login.install()
        found |= {"sasl_mechanism": "OAUTHBEARER", "sasl_oauth_token_provider": tokens.provider(settings)}
    elif settings.security_protocol.startswith("SASL"):
        found["sasl_mechanism"] = settings.sasl_mechanism
        found["sasl_plain_username"] = settings.sasl_username
        found["sasl_plain_password"] = read_secret(settings.sasl_password, settings.sasl_password_file)
    return found


def _ssl_context(settings: Settings) -> ssl.SSLContext:
    file = settings.ssl_ca_file
    try:
        context = ssl.create_default_context(cafile=file)
        if file := settings.ssl_cert_file:
            # An empty password, so that OpenSSL does not ask for one on the terminal.
            context.load_cert_chain(file, settings.ssl_key_file, read_secret(settings.ssl_key_password, None) or "")
    except ssl.SSLError:
        also = ", or its key or key password does not fit" if file == settings.ssl_cert_file else ""
        raise UsageError(f"{file}: not a PEM certificate{also}") from None
    except OSError as error:
        also = f" or {settings.ssl_key_file}" if file == settings.ssl_cert_file and settings.ssl_key_file else ""
        raise UsageError(f"{file}{also}: {error.strerror}") from None
    return context


async def check_reachable(settings: Settings) -> None:
    """aiokafka says only "unable to bootstrap", whatever the cause. This finds the cause."""
    arguments = security(settings)
    attempts = [
        asyncio.ensure_future(_attempt(host, port, arguments))
        for host, port, _ in collect_hosts(settings.bootstrap_servers, randomize=False)
    ]
    try:
        for attempt in asyncio.as_completed(attempts):
            if await attempt is None:
                return
    finally:
        for task in attempts:
            task.cancel()
    error = attempts[0].result()
    is_absent = isinstance(error, ConnectionRefusedError | TimeoutError | socket.gaierror)
    text = f"cannot connect to Kafka at {','.join(settings.bootstrap_servers)}: {_explain(error, settings)}"
    raise NoBroker(text) if is_absent else BrokerError(text)


async def _attempt(host: str, port: int, arguments: dict[str, Any]) -> Exception | None:
    try:
        async with asyncio.timeout(CONNECT_SECONDS):
            connect = partial(create_conn, host, port, client_id="statusflow", **arguments)
            try:
                connection = await connect()
            except token_login.TokenRefused:
                connection = await connect()  # the refused token may have been old, and this gets a new one
            try:
                await connection.send(MetadataRequest([]))
            finally:
                connection.close()
    except Exception as error:
        return error
    return None


def _explain(error: Exception | None, settings: Settings) -> str:
    if settings.logs_in_by_token and type(error) in (token_login.TokenRefused, errors.KafkaConnectionError):
        if settings.sasl_mechanism == "AWS_MSK_IAM":
            return "it refuses the token. Check --aws-region, the IAM port, and that the role has kafka-cluster:Connect"
        return "it refuses the token. Check --oauth-scope, --oauth-audience, --sasl-extensions and --security-protocol"
    match error:
        case tokens.NoToken():
            return f"no token: {error.args[0]}"
        case errors.SaslAuthenticationFailed() | errors.AuthenticationFailedError():
            return f"the user {settings.sasl_username} or its password is wrong"
        case errors.UnsupportedSaslMechanismError():
            return f"the broker does not offer {settings.sasl_mechanism}; check --sasl-mechanism"
        case ssl.SSLCertVerificationError():
            return f"its certificate is not trusted ({error.verify_message}); check --ssl-ca-file"
        case ssl.SSLError():
            return f"TLS failed ({error.reason}); check --security-protocol and --ssl-cert-file"
        case TimeoutError():
            return f"no answer within {CONNECT_SECONDS} s"
        case socket.gaierror():
            return "the host name is unknown"
        case ConnectionRefusedError():
            return "connection refused. Check --bootstrap-servers, or start one with `statusflow broker`"
        case OSError(errno=int(number)) if not isinstance(error, ConnectionError):
            return os.strerror(number)
    wanted = "--security-protocol" + (
        ", and whether it wants --ssl-cert-file" if "SSL" in settings.security_protocol else ""
    )
    return f"it closed the connection. Check that it is Kafka, and check {wanted}"


def describe(error: BaseException) -> str:
    """Describes a Kafka error for a user."""
    if isinstance(error, errors.InconsistentGroupProtocolError):
        return "the group holds workers of another table, such as those of an earlier release. Stop the outdated ones"
    text = str(error) or type(error).__name__
    return f"{text}. The ACLs needed are in docs/operate/kafka.md" if is_refusal(error) else text


def is_refusal(error: BaseException | None) -> bool:
    """Tells whether an ACL refused the request."""
    return "Authorization" in type(error).__name__


def is_outage(error: BaseException) -> bool:
    """Tells whether Kafka failed in a way that is worth a new connection, which a refusal by an ACL is not."""
    return isinstance(error, BrokerError) and not is_refusal(error.__cause__)


@contextmanager
def noticing_breaks() -> Iterator[None]:
    """Turns a stray cancellation into a connection error.

    When a connection closes, aiokafka lets the cancellation of its own futures escape, although nobody asked to stop.
    """
    try:
        yield
    except asyncio.CancelledError:
        if (task := asyncio.current_task()) and task.cancelling():
            raise
        raise errors.KafkaConnectionError("the connection was broken off") from None


class _Admin(AIOKafkaAdminClient):  # type: ignore[misc]
    async def _send_request(self, request: Any, node_id: int | None = None) -> Any:
        """aiokafka asks one broker at random, which may be the one that is down."""
        for _ in range(_BROKERS_TRIED if node_id is None else 0):
            with suppress(errors.NodeNotReadyError):
                return await super()._send_request(request)
        return await super()._send_request(request, node_id)


@asynccontextmanager
async def _started(client: Any, stop: Any) -> AsyncIterator[Any]:
    try:
        with noticing_breaks():
            await client.start()
            yield client
    except errors.KafkaError as error:
        raise BrokerError(f"Kafka: {describe(error)}") from error
    finally:
        # Without a time limit, a client whose brokers are gone would never finish stopping.
        with suppress(TimeoutError, errors.KafkaError), noticing_breaks():
            await asyncio.wait_for(stop(), 5)


def client_arguments(settings: Settings) -> dict[str, Any]:
    return {"bootstrap_servers": list(settings.bootstrap_servers), "client_id": "statusflow", **security(settings)}


@asynccontextmanager
async def admin(settings: Settings) -> AsyncIterator[AIOKafkaAdminClient]:
    await check_reachable(settings)
    client = _Admin(**client_arguments(settings), request_timeout_ms=15_000)
    async with _started(client, client.close):
        yield client


@asynccontextmanager
async def consumer(settings: Settings, **options: Any) -> AsyncIterator[AIOKafkaConsumer]:
    await check_reachable(settings)
    client = AIOKafkaConsumer(**client_arguments(settings), enable_auto_commit=False, **options)
    async with _started(client, client.stop):
        yield client


@asynccontextmanager
async def producer(settings: Settings, limit: int = MAX_RECORD_BYTES) -> AsyncIterator[AIOKafkaProducer]:
    """The producer is idempotent, so a retry neither repeats nor reorders.

    `limit` is the lowest max.message.bytes of its topics.
    """
    await check_reachable(settings)
    client = AIOKafkaProducer(
        **client_arguments(settings),
        enable_idempotence=True,
        max_batch_size=min(limit, 512 * 1024),
        max_request_size=MAX_RECORD_BYTES,
        request_timeout_ms=15_000,
    )
    # aiokafka has one timeout for a request and for a batch that awaits a leader. How long to outlast an outage is for
    # `sending.Sender` to decide.
    client._message_accumulator._batch_ttl = float("inf")
    async with _started(client, client.stop):
        yield client
