"""Structured CloudEvents, signed as Standard Webhooks."""

import base64
import hmac
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress

from statusflow.errors import UsageError
from statusflow.model.event_types import CONTENT_TYPE
from statusflow.model.wire import encode_json
from statusflow.notify import formatting
from statusflow.notify.receivers.base import Receiver, http_url
from statusflow.notify.state.rows import Alert, Notice

_SECRET_BYTES = range(24, 65)


class Webhook(Receiver):
    def __init__(self, name: str, values: Mapping[str, str]) -> None:
        super().__init__(name, values)
        self._url = http_url(values["url"])
        self._secrets = [_secret(text) for text in values["secret"].split() or [""]]
        """There are several secrets while one is being rotated."""

    async def send(self, notice: Notice, open: Sequence[Alert]) -> None:
        body, now = encode_json(formatting.cloud_event(notice, self.page_url)), str(int(time.time()))
        digests = (hmac.digest(secret, f"{notice.id}.{now}.".encode() + body, "sha256") for secret in self._secrets)
        headers = {
            "Content-Type": CONTENT_TYPE,
            "webhook-id": notice.id,
            "webhook-timestamp": now,
            "webhook-signature": " ".join(f"v1,{base64.b64encode(digest).decode()}" for digest in digests),
        }
        await self._post(self._url, body, headers)


def _secret(text: str) -> bytes:
    with suppress(ValueError):
        if len(secret := base64.b64decode(text.removeprefix("whsec_"), validate=True)) in _SECRET_BYTES:
            return secret
    raise UsageError("its secret must be 24 to 64 bytes in base64, as from: echo whsec_$(openssl rand -base64 32)")
