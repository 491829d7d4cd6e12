"""Logs in to Cloudpods, and sends GET requests to its services. The login is the only other request."""

import logging
import math
import time
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any, TypeVar

import aiohttp
import msgspec

from statusflow._util.proxies import proxy_for
from statusflow.collector.cloudpods.account import Account, tls_context
from statusflow.collector.cloudpods.catalog import Region, Service, find_region
from statusflow.collector.kubernetes.api import CONNECT_SECONDS, explain
from statusflow.collector.kubernetes.failures import Reason, RequestFailure
from statusflow.ingest.masking.patterns import MASK, mask
from statusflow.release import VERSION
from statusflow.settings import Settings

REPLY_SECONDS = 30

T = TypeVar("T")

log = logging.getLogger(__name__)


class Refusal(RequestFailure):
    """An HTTP error. `error_class` is Cloudpods' own name for it, and is empty if something else answered."""

    def __init__(self, code: int, error_class: str, text: str, retry_after: float) -> None:
        usual = RequestFailure.of_status(code, text, retry_after)
        super().__init__(usual.reason, usual.message, retry_after)
        self.code, self.error_class = code, error_class


class _Error(msgspec.Struct):
    error_class: str = msgspec.field(default="", name="class")
    details: str = ""


class _Token(msgspec.Struct):
    issued_at: datetime
    expires_at: datetime
    catalog: list[Service] = []


class _Issued(msgspec.Struct):
    token: _Token


@dataclass(repr=False)
class _Login:
    token: str
    region: Region
    renew_at: float
    """This time is on the monotonic clock."""


def parse(body: bytes | msgspec.Raw, shape: type[T]) -> T:
    try:
        return msgspec.json.decode(body, type=shape)
    except (ValueError, RecursionError):
        raise RequestFailure(Reason.MALFORMED, "the reply is not what Cloudpods sends") from None


class CloudpodsApi:
    """The constructor raises `UsageError`, and each request `RequestFailure`."""

    def __init__(self, settings: Settings) -> None:
        self.account = Account.from_environment()
        self._tls = tls_context(settings.cloudpods_ca_file)
        self._session: aiohttp.ClientSession | None = None
        self._login: _Login | None = None
        self._wrong_password = ""
        self._failures = Counter[str]()

    async def close(self) -> None:
        if self._session:
            await self._session.close()

    async def logged_in(self) -> Region:
        """Gives the region that requests go to."""
        return (self._login or await self._log_in()).region

    async def renew_if_due(self) -> None:
        """Replaces the token halfway through its life, as Cloudpods' own services do."""
        if (held := self._login) and time.monotonic() >= held.renew_at:
            try:
                await self._log_in()
            except RequestFailure as failure:
                held.renew_at = math.inf
                log.warning("The login to Cloudpods was not renewed, and is used until it ends: %s", failure.message)

    async def get(self, service: str, path: str, query: Mapping[str, str]) -> bytes:
        """Logs in again if the request is refused.

        A service treats an expired token as a guest's, so it answers 403 where a 401 would be expected.
        """
        had_login = self._login is not None
        try:
            return await self.get_once(service, path, query)
        except Refusal as refusal:
            if not (had_login and refusal.code in (401, 403)):
                raise
        self._login = None
        return await self.get_once(service, path, query)

    async def get_once(self, service: str, path: str, query: Mapping[str, str]) -> bytes:
        login = self._login or await self._log_in()
        urls = login.region.urls[service]
        url = urls[self._failures[service] % len(urls)]
        try:
            return (await self._request("GET", url, path, token=login.token, params=query))[1]
        except RequestFailure as failure:
            if not isinstance(failure, Refusal) or failure.code >= 500:
                self._failures[service] += 1  # the next request tries the service's next address
            raise

    async def _log_in(self) -> _Login:
        if self._wrong_password:
            raise RequestFailure(Reason.CREDENTIALS, self._wrong_password)
        try:
            request = self.account.login_request()
            headers, body = await self._request("POST", self.account.auth_url, "/auth/tokens", json=request)
        except Refusal as refusal:
            text = f"Cloudpods refuses the login: {refusal.message}"
            if refusal.error_class == "WrongPassword":
                text = self._wrong_password = (
                    "Cloudpods says that OS_PASSWORD is wrong. It is not tried again, since that could lock the user"
                )
            reason = Reason.CREDENTIALS if refusal.code < 500 else refusal.reason
            raise RequestFailure(reason, text, refusal.retry_after) from None
        issued = parse(body, _Issued).token
        if not (token := headers.get("X-Subject-Token")):
            raise RequestFailure(Reason.MALFORMED, "the reply to the login holds no token")
        # Both times are the server's, so this machine's clock may differ from it.
        life = issued.expires_at.timestamp() - issued.issued_at.timestamp()
        self._login = _Login(token, find_region(issued.catalog, self.account), time.monotonic() + life / 2)
        return self._login

    async def _request(
        self, method: str, server: str, path: str, token: str = "", **content: Any
    ) -> tuple[Mapping[str, str], bytes]:
        self._session = self._session or aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(ssl=self._tls),
            headers={"Accept": "application/json", "User-Agent": f"statusflow/{VERSION}"},
            timeout=aiohttp.ClientTimeout(connect=CONNECT_SECONDS, sock_read=REPLY_SECONDS),
        )
        try:
            async with self._session.request(
                method,
                server + path,
                headers={"X-Auth-Token": token} if token else {},
                proxy=proxy_for(server),
                allow_redirects=False,  # a redirect would take the password or the token along
                **content,
            ) as response:
                body = await response.read()
        except (aiohttp.ClientError, OSError) as error:
            raise explain(error, server, REPLY_SECONDS) from None
        if response.status != 200:
            raise self._refusal(response, body, token)
        return response.headers, body

    def _refusal(self, response: aiohttp.ClientResponse, body: bytes, token: str) -> Refusal:
        try:
            error = parse(body, _Error)
        except RequestFailure:
            error = _Error()
        text, wait = error.details or error.error_class, response.headers.get("Retry-After", "")
        for secret in filter(None, (*self.account.secrets, token)):
            text = text.replace(secret, MASK)
        return Refusal(response.status, error.error_class, mask(text), float(wait) if wait.isdecimal() else 0)
