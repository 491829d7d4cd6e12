"""Sends to Alertmanager's API v2. Alertmanager forgets alerts when it restarts, so open ones are sent repeatedly."""

import re
import time
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, islice
from typing import Any

from statusflow.errors import UsageError
from statusflow.model.times import format_time
from statusflow.model.wire import encode_json
from statusflow.notify import escaping, formatting
from statusflow.notify.dispatch.alerts import ALERT_NAME
from statusflow.notify.receivers.base import Receiver, http_url
from statusflow.notify.state.rows import Alert, Notice, NoticeStep
from statusflow.records.text.printable import printable

LEASE_SECONDS = 30 * 60
"""How long an alert stays open without a reminder. If this were short, stopping `notify` would resolve every alert."""
RESOLVED_SECONDS = 5 * 60
"""How long a resolved alert is sent again, as Alertmanager's docs ask."""
BATCH = 200


class Alertmanager(Receiver):
    forgets = True
    most_at_once = BATCH
    needs_time = 60  # twice its default group_wait

    def __init__(self, name: str, values: Mapping[str, str]) -> None:
        super().__init__(name, values)
        url = http_url(values["url"])
        self._url = url.with_path(url.path.rstrip("/").removesuffix("/api/v2/alerts") + "/api/v2/alerts")
        self._headers = {"Authorization": f"Bearer {values['token']}"} if "token" in values else {}
        if self._headers and (url.user or not values["token"].isprintable()):
            raise UsageError("its token must be one line, and its URL then has no user")
        self._resolved: dict[str, tuple[float, Alert]] = {}

    async def send(self, notice: Notice, open: Sequence[Alert]) -> None:
        await self.send_all([notice], open)

    async def send_all(self, notices: Sequence[Notice], open: Sequence[Alert]) -> None:
        now = time.time()
        ended = {notice.alert.key: (now, notice.alert) for notice in notices if notice.step is NoticeStep.RESOLVED}
        await self._post_alerts([notice.alert for notice in notices if notice.alert.key not in ended], ended, open)
        self._resolved |= ended

    async def remind(self, open: Sequence[Alert]) -> None:
        now = time.time()
        self._resolved = {key: one for key, one in self._resolved.items() if now - one[0] < RESOLVED_SECONDS}
        await self._post_alerts(open, self._resolved, open)

    async def _post_alerts(
        self, firing: Sequence[Alert], resolved: Mapping[str, tuple[float, Alert]], open: Sequence[Alert]
    ) -> None:
        """Each batch is built when it is sent, so that thousands of alerts do not hold up other work."""
        now, ended = time.time(), self._ended(list(resolved.values()), open)
        postable = chain((one for alert in firing for one in self._postable(alert, self._end(alert, now))), ended)
        while batch := list(islice(postable, BATCH)):
            await self._post(self._url, encode_json(batch), self._headers)

    def _end(self, alert: Alert, now: float) -> float:
        return max(alert.expires_at, now + self.needs_time) if alert.expires_at else now + LEASE_SECONDS

    def _ended(self, resolved: Sequence[tuple[float, Alert]], open: Sequence[Alert]) -> list[dict[str, Any]]:
        """Returns the alerts to resolve.

        One is left out if an open alert has the same labels, as a recreated top's does.
        """
        taken = {(severity, *one.labels.items()) for one in open for severity in one.severities}
        return [
            postable
            for end, alert in resolved
            for postable in self._postable(alert, end)
            if (postable["labels"]["severity"], *alert.labels.items()) not in taken
        ]

    def _postable(self, alert: Alert, end: float) -> Iterator[dict[str, Any]]:
        """Yields an alert for each severity. Replacing the warning with a critical alert would announce a recovery."""
        message = formatting.of_alert(alert, self.page_url)
        labels = {_label_name(name): printable(value) for name, value in alert.labels.items() if value}
        annotations = {name.lower(): text for name, text in escaping.facts(message).items()} | {
            # These two are what templates pass on to chats.
            "summary": escaping.inert_with_hosts(message.title),
            "description": escaping.body(message, with_hosts=True),
        }
        for severity in alert.severities:
            yield {
                # An alert that release 0.2 opened has no name among its labels, and must keep the one that it had.
                "labels": {"alertname": ALERT_NAME} | labels | {"severity": severity},
                "annotations": annotations,
                # This is not the trouble's start, because an alert older than group_wait is not grouped with its peers.
                "startsAt": format_time(min(alert.opened_at, end)),
                "endsAt": format_time(end),
                **({"generatorURL": message.link} if message.link else {}),
            }


def _label_name(name: str) -> str:
    name = re.sub(r"[^A-Za-z0-9_]", "_", name)
    return name if name[:1].isalpha() else f"label_{name}"
