"""The Alert API of Opsgenie, which Jira Service Management has too."""

from collections.abc import Mapping, Sequence
from typing import Any

from statusflow.errors import UsageError
from statusflow.model.wire import encode_json
from statusflow.notify import escaping, formatting
from statusflow.notify.receivers.base import Receiver, http_url
from statusflow.notify.state.rows import Alert, Notice, NoticeStep

_PRIORITIES = {"critical": "P1", "warning": "P3", "info": "P5"}
_MESSAGE_LENGTH, _TITLE_LENGTH, _TEXT_LENGTH = 130, 500, 14_000


class Opsgenie(Receiver):
    """Calls the API directly, and uses Apprise only to parse the URL.

    Apprise closes an alert by an id that it holds in memory, so it could close none after a restart.
    """

    keeps_alerts_open = True

    def __init__(self, name: str, values: Mapping[str, str], plugin: Any, *, is_jira: bool) -> None:
        from apprise import plugins
        from apprise.plugins.jira import JIRA_API_LOOKUP
        from apprise.plugins.opsgenie import OPSGENIE_API_LOOKUP

        super().__init__(name, values)
        if not plugin.apikey.isprintable():
            raise UsageError("the key in its URL must be one line")
        self._url = http_url((JIRA_API_LOOKUP if is_jira else OPSGENIE_API_LOOKUP)[plugin.region_name])
        self._headers = {"Authorization": f"GenieKey {plugin.apikey}"}
        # The plugin hides its tags, and does not tell a priority that was given from its default.
        given = plugins.url_to_dict(values["url"]) or {}  # type: ignore[no-untyped-call]
        self._author = {"source": "statusflow"} | ({"user": plugin.user} if plugin.user else {})
        chosen = {
            "responders": plugin.targets,
            "tags": given.get("tags"),
            "details": plugin.details,
            "entity": plugin.entity,
            "priority": given.get("priority") and f"P{plugin.priority}",
        }
        self._chosen = {field: value for field, value in chosen.items() if value}
        # Jira is not known to have this call, and one that fails for good would hold up the resolution.
        self._raises_priority = not is_jira and "priority" not in self._chosen

    async def send(self, notice: Notice, open: Sequence[Alert]) -> None:
        """The service accepts a request before it looks for the alert, so closing an unknown one does no harm."""
        alert, message = notice.alert, formatting.of_notice(notice, self.page_url)
        title = formatting.shortened(escaping.inert_with_hosts(message.title), _TITLE_LENGTH)
        note = self._author | {"note": f"{title}\n{_text(message)}"}
        if notice.step is NoticeStep.RESOLVED:
            await self._act(alert, "close", note)
            return
        # An update does this too, as a summary may have stood for the opening. It does not change an open alert.
        await self._post(self._url, encode_json(self._created(alert)), self._headers)
        if notice.step is NoticeStep.UPDATED:
            if self._raises_priority and len(alert.severities) > 1:
                await self._act(alert, "priority", {"priority": _PRIORITIES[alert.severities[-1]]}, "PUT")
            await self._act(alert, "notes", note)

    def _created(self, alert: Alert) -> dict[str, Any]:
        message = formatting.of_alert(alert, self.page_url)
        return {
            "alias": alert.key,
            "message": formatting.shortened(escaping.inert_with_hosts(message.title), _MESSAGE_LENGTH),
            "description": _text(message),
            "priority": _PRIORITIES[alert.severities[-1]],
            **self._author,
            **self._chosen,
        }

    async def _act(self, alert: Alert, action: str, fields: Mapping[str, str], method: str = "POST") -> None:
        url = (self._url / alert.key / action).with_query(identifierType="alias")
        await self._post(url, encode_json(fields), self._headers, method)


def _text(message: formatting.MessageText) -> str:
    return f"{escaping.body(message, with_hosts=True, room=_TEXT_LENGTH)}\n{message.link or ''}".strip()
