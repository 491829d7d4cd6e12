"""GET requests to one API server. kubernetes-asyncio reads the credentials; the bytes stay raw."""

import asyncio
import os
import re
import ssl
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from urllib.parse import urlencode

import aiohttp
import aiohttp_socks

from statusflow.collector.kubernetes import replies
from statusflow.collector.kubernetes.auth.credentials import ClusterTarget, Credentials
from statusflow.collector.kubernetes.failures import Reason, RequestFailure
from statusflow.collector.kubernetes.watch.tuning import USUAL, WatchTuning
from statusflow.release import VERSION

CONNECT_SECONDS = 10
REPLY_SECONDS = 75  # the server gives up on a list after 60 s, and says so
MAX_LINE_BYTES = 64 * 2**20
AS_METADATA = "application/json;as=PartialObjectMetadata{};g=meta.k8s.io;v=v1"
"""Format it with "List" for a list, and with an empty text for a watch."""
METADATA_ONLY = f"{AS_METADATA.format('List')},application/json"
_SOCKS_ERRORS = (aiohttp_socks.ProxyError, aiohttp_socks.ProxyConnectionError, aiohttp_socks.ProxyTimeoutError)
_CERTIFICATE_ALERT = re.compile(r"ALERT_(\w*CERTIFICATE\w*|UNKNOWN_CA|ACCESS_DENIED)")

Query = Mapping[str, str | int]


@dataclass
class _Login:
    """One set of credentials. Its connections stay open until the last watch that uses them ends."""

    credentials: Credentials
    transport: aiohttp.ClientSession
    made: float
    accepted: bool = False
    users: int = 0


class Api:
    def __init__(self, target: ClusterTarget, tuning: WatchTuning = USUAL) -> None:
        self.server = ""
        self.tuning = tuning
        self._target = target
        self._login: _Login | None = None
        self._logging_in = asyncio.Lock()
        self._refusal: tuple[float, RequestFailure] | None = None

    async def close(self) -> None:
        if self._login:
            await self._login.transport.close()

    async def get(self, path: str, query: Query | None = None, accept: str = "application/json") -> bytes:
        async with self.open(path, query, {"Accept": accept}) as response:
            return await response.read()

    @asynccontextmanager
    async def open(
        self, path: str, query: Query | None, headers: Mapping[str, str], patience: float = REPLY_SECONDS
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        """Opens a successful reply. `patience` limits how long the server may be silent.

        Every fault raises `RequestFailure`, even one that happens while the body is being read.
        """
        refused = None
        while True:
            login = await self._logged_in(refused)
            login.users += 1
            try:
                try:
                    response = await _request(login, path, query, headers, patience)
                except aiohttp.ClientError as error:
                    if refused or not _refuses_certificate(error):
                        raise
                    refused = login
                    continue
                async with response:
                    login.accepted = login.accepted or response.status != 401
                    if response.status == 401 and not refused:
                        refused = login
                        continue
                    if response.status >= 400:
                        retry_after = response.headers.get("Retry-After", "")
                        raise replies.refusal(response.status, await response.read(), retry_after)
                    yield response
                    return
            except (aiohttp.ClientError, OSError, *_SOCKS_ERRORS) as error:
                raise explain(error, self.server, patience) from None
            finally:
                login.users -= 1
                await self._retire(login)

    async def _logged_in(self, refused: _Login | None) -> _Login:
        """Many watches meet the same expiry or refusal. Only the first logs in again, and all share its outcome."""
        async with self._logging_in:
            if not (held := self._login):
                return await self._log_in()
            is_new = asyncio.get_running_loop().time() < held.made + self.tuning.login_pause
            if held is refused and (held.accepted or not is_new):
                return await self._log_in()
            if is_new:
                return held
            if held.credentials.have_expired():
                return await self._log_in()
            if held.credentials.were_rotated():
                # A certificate may be written before its key. Until both are there, the old ones still work.
                with suppress(RequestFailure):
                    return await self._log_in()
            return held

    async def _log_in(self) -> _Login:
        clock, held = asyncio.get_running_loop().time, self._login
        if self._refusal and clock() < self._refusal[0]:
            raise RequestFailure(Reason.CREDENTIALS, self._refusal[1].message)
        try:
            credentials = await self._target.log_in()
            self._login = _Login(credentials, _transport(credentials), clock())
        except RequestFailure as failure:
            self._refusal = clock() + self.tuning.login_pause, failure
            raise
        self.server = str(credentials.configuration.host)
        if held:
            await self._retire(held)
        return self._login

    async def _retire(self, login: _Login) -> None:
        if login is not self._login and not login.users:
            await login.transport.close()


def _transport(credentials: Credentials) -> aiohttp.ClientSession:
    """Makes the HTTP session.

    The client library's own session would obey HTTPS_PROXY in spite of NO_PROXY, send a .netrc's login, and lack SOCKS.
    """
    configuration, tls = credentials.configuration, credentials.tls
    scheme, _, address = (configuration.proxy or "").partition("://")
    try:
        if scheme in ("socks5", "socks5h"):
            if name := configuration.tls_server_name:
                _always_expect(tls, name)
            # As in kubectl, the proxy looks up the server's name.
            socks = aiohttp_socks.ProxyConnector.from_url(f"socks5://{address}", rdns=True, ssl=tls, limit=0)
            return aiohttp.ClientSession(connector=socks)
        if configuration.proxy and scheme not in ("http", "https"):
            raise ValueError
    except ValueError:
        raise RequestFailure(
            Reason.CREDENTIALS, "a proxy is written as http://, https:// or socks5://, host and port"
        ) from None
    # No limit: each watch holds a connection.
    return aiohttp.ClientSession(connector=aiohttp.TCPConnector(ssl=tls, limit=0), proxy=configuration.proxy)


def _always_expect(tls: ssl.SSLContext, name: str) -> None:
    """Makes TLS expect this host name, because the SOCKS connector ignores a request's `server_hostname`."""
    wrap: Callable[..., ssl.SSLObject] = tls.wrap_bio
    vars(tls)["wrap_bio"] = lambda *ends, **options: wrap(*ends, **options | {"server_hostname": name})


async def _request(
    login: _Login, path: str, query: Query | None, headers: Mapping[str, str], patience: float
) -> aiohttp.ClientResponse:
    configuration = login.credentials.configuration
    headers = {"Accept": "application/json", "User-Agent": f"statusflow/{VERSION}", **headers}
    if token := configuration.api_key.get("BearerToken"):
        headers["Authorization"] = token.strip()
    try:
        return await login.transport.get(
            f"{configuration.host}{path}{f'?{urlencode(query)}' if query else ''}",
            headers=[*headers.items(), *login.credentials.acting_as],
            server_hostname=configuration.tls_server_name,
            timeout=aiohttp.ClientTimeout(connect=CONNECT_SECONDS, sock_read=patience),
        )
    except ValueError as error:
        if isinstance(error, aiohttp.ClientError):
            raise
        raise RequestFailure(Reason.CREDENTIALS, "the token holds a line break or another control character") from None


def _refuses_certificate(error: Exception) -> bool:
    """The API server would answer 401, but a proxy in front of it refuses in the TLS handshake.

    In TLS 1.3 that alert comes only with the first read, where aiohttp keeps nothing of it but its text.
    """
    return bool(_CERTIFICATE_ALERT.search(str(error)))


def explain(error: Exception, server: str, patience: float) -> RequestFailure:
    """Puts an error of the HTTP client into words that quote nothing of the request."""
    match error:
        case aiohttp.ConnectionTimeoutError():
            problem = f"no answer within {CONNECT_SECONDS} s"
        case _ if isinstance(error, _SOCKS_ERRORS):
            problem = "the SOCKS proxy is down, refuses, or cannot reach it"
        case TimeoutError():
            return RequestFailure(Reason.SILENT, f"{server} sent nothing for {patience:.0f} s")
        case aiohttp.ClientConnectorCertificateError(certificate_error=ssl.SSLCertVerificationError() as cause):
            problem = f"its certificate is not trusted ({cause.verify_message})"
        case _ if _refuses_certificate(error):
            problem = "it refuses the client certificate, or wants one"
        case aiohttp.ClientSSLError():
            problem = "TLS failed"
        case aiohttp.ClientConnectorDNSError():
            problem = "the host name is unknown"
        case aiohttp.ClientProxyConnectionError() | aiohttp.ClientHttpProxyError():
            problem = "the proxy is down, or refuses"
        case aiohttp.InvalidURL() | aiohttp.NonHttpUrlClientError():
            problem = "that is not an HTTP address"
        case aiohttp.ClientConnectorError(errno=int(number)):
            problem = os.strerror(number).lower()
        case _:
            return RequestFailure(Reason.CONNECTION, f"the connection to {server} broke")
    return RequestFailure(Reason.CONNECTION, f"cannot connect to {server}: {problem}")


async def lines(response: aiohttp.ClientResponse) -> AsyncGenerator[bytes, None]:
    """Yields whole lines. aiohttp's own iterator refuses long ones, and one object can take 6 MB."""
    held = bytearray()
    async for chunk in response.content.iter_any():
        *ended, rest = chunk.split(b"\n")
        for piece in ended:
            if line := bytes(held) + piece:
                held.clear()
                yield line
        held += rest
        if len(held) > MAX_LINE_BYTES:
            raise RequestFailure(Reason.MALFORMED, f"a line of the watch is longer than {MAX_LINE_BYTES >> 20} MiB")
