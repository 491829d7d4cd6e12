"""What every receiver offers, and the one HTTP call that most of them make."""

import os
import re
import time
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import ClassVar

import aiohttp
from yarl import URL

from statusflow._util.proxies import proxy_for
from statusflow.errors import UsageError
from statusflow.notify.state.rows import Alert, Notice
from statusflow.release import VERSION

REPLY_SECONDS = 15

_ABOUT_THE_MESSAGE = (400, 413, 422)


class Undelivered(Exception):
    """A delivery failed. The message quotes neither the URL nor the reply, because both may hold a secret."""

    def __init__(self, message: str, retry_after: float = 0) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class Refused(Undelivered):
    """The receiver works, and will not take this message. It may take others."""


class Receiver(ABC):
    pause: ClassVar[float] = 0
    """The least time between two messages."""
    forgets: ClassVar[bool] = False
    most_at_once: ClassVar[int] = 1
    """How many notices `send_all` may be given."""
    needs_time: ClassVar[float] = 0
    """The receiver drops an incident that is resolved less than this many seconds after it was opened."""
    keeps_alerts_open: bool = False
    """The service holds an alert open until it is sent the resolution. Read it from the instance: a URL may decide."""

    def __init__(self, name: str, values: Mapping[str, str]) -> None:
        self.name = name
        self.page_url: str | None = None
        self.reply_seconds: float = REPLY_SECONDS

    def takes(self, notice: Notice) -> bool:
        """Tells whether the service has a use for this notice. If it has none, `send` sends nothing."""
        return True

    @abstractmethod
    async def send(self, notice: Notice, open: Sequence[Alert]) -> None:
        """Raises `Undelivered`. `open` is all that the receiver should hold open by now."""

    async def send_all(self, notices: Sequence[Notice], open: Sequence[Alert]) -> None:
        for notice in notices:
            await self.send(notice, open)

    async def remind(self, open: Sequence[Alert]) -> None:  # noqa: B027
        """Sends the open alerts again. It is called regularly if the receiver `forgets`."""

    async def _post(
        self, url: URL, body: bytes, headers: Mapping[str, str] | None = None, method: str = "POST"
    ) -> None:
        headers = {"Content-Type": "application/json", "User-Agent": f"statusflow/{VERSION}", **(headers or {})}
        try:
            async with (
                # Each message gets a new connection, because messages are rare and a kept one may have died.
                aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(total=self.reply_seconds)) as session,
                session.request(
                    method, url, data=body, headers=headers, proxy=proxy_for(str(url)), allow_redirects=False
                ) as reply,
            ):
                if not 200 <= reply.status < 300:
                    raise _refusal(reply.status, await reply.content.read(64), reply.headers.get("Retry-After", ""))
        except (aiohttp.ClientError, OSError) as error:
            raise Undelivered(_explain(error, self.reply_seconds)) from None


def http_url(text: str) -> URL:
    with suppress(ValueError):
        if (url := URL(text)).scheme in ("http", "https") and url.host and not re.search(r"\s", text):
            return url
    raise UsageError("its URL must be one line that starts with http:// or https://")


def _refusal(status: int, body: bytes, retry_after: str) -> Undelivered:
    # Slack answers with a word such as channel_is_archived.
    word = f" ({body.decode()})" if re.fullmatch(rb"[a-z]+(_[a-z]+){1,5}", body) else ""
    return (Refused if status in _ABOUT_THE_MESSAGE else Undelivered)(f"HTTP {status}{word}", _seconds(retry_after))


def _seconds(retry_after: str) -> float:
    with suppress(ValueError):
        return (
            float(retry_after)
            if retry_after.isdecimal()
            else parsedate_to_datetime(retry_after).timestamp() - time.time()
        )
    return 0


def _explain(error: Exception, patience: float) -> str:
    match error:
        case TimeoutError():
            return f"no answer within {patience:g} s"
        case aiohttp.ClientConnectorCertificateError():
            return "its certificate is not trusted; SSL_CERT_FILE names other CAs"
        case aiohttp.ClientSSLError():
            return "TLS failed"
        case aiohttp.ClientConnectorDNSError():
            return "the host name is unknown"
        case aiohttp.ClientProxyConnectionError() | aiohttp.ClientHttpProxyError():
            return "the proxy is down, or refuses"
        case aiohttp.ClientConnectorError(errno=int(number)):
            return os.strerror(number).lower()
    return "the connection broke"
