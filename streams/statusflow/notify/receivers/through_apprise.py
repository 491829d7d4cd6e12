"""The chats and on-call services that are named by one of Apprise's URLs."""

import asyncio
import copy
import html
import logging
import os
import ssl
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from statusflow.errors import UsageError
from statusflow.notify import escaping, formatting
from statusflow.notify.receivers.base import Receiver, Undelivered
from statusflow.notify.receivers.opsgenie import Opsgenie
from statusflow.notify.state.rows import Alert, Notice, NoticeStep

_TITLE, _SEPARATORS = 200, 8
_TYPES = {"critical": "failure", "warning": "warning", "info": "info"}
_OPENS_NOTHING = ("acknowledge", "acknowledgement", "close", "delete", "note", "recovery", "resolve", "resolved")

log = logging.getLogger(__name__)


class _Pager(NamedTuple):
    """How to set up the plugin of an on-call service so that it opens and resolves one alert."""

    key: str = "dedup"
    """The attribute that names the alert."""
    resolve: str = "resolve"
    """The action that resolves it."""
    merges: bool = True
    """A second message for an open alert joins it. Otherwise an update would open another alert."""
    length: int = 0
    """How long a text may be, where Apprise assumes so little that a command would be left out."""


# By the name of the plugin's module, which is the same for each form of its URL.
_PAGERS = {
    "firehydrant": _Pager(),
    "goalert": _Pager(resolve="close"),
    "ilert": _Pager(),
    "incidentio": _Pager(),
    "opsimate": _Pager(),
    "pagerduty": _Pager(),
    "pagertree": _Pager("thirdparty"),
    "signl4": _Pager("external_id", merges=False),
    "splunk": _Pager("entity_id", length=4000),
    "squadcast": _Pager(merges=False),
}


def make(name: str, values: Mapping[str, str]) -> Receiver:
    """Returns the receiver for the service that the URL leads to. Raises `UsageError`."""
    plugin = _plugin(values["url"])
    service = type(plugin).__module__.rpartition(".")[2]
    if service in ("opsgenie", "jira"):
        _require_opening(plugin)
        return Opsgenie(name, values, plugin, is_jira=service == "jira")
    if service in _PAGERS:
        _require_opening(plugin)
        return _Resolving(name, values, plugin, _PAGERS[service])
    if service in ("spike", "xmatters") or (service == "betterstack" and plugin.mode == "incident"):
        log.warning("%s: Apprise cannot resolve an alert of %s, so close them there", name, plugin.service_name)
        return _OnlyOpening(name, values, plugin)
    return _Chat(name, values, plugin)


def _plugin(url: str) -> Any:
    import apprise  # slow to import

    # These libraries log URLs and replies, which may hold secrets.
    for library in ("apprise", "urllib3"):
        logging.getLogger(library).setLevel(logging.CRITICAL + 1)
    found = apprise.Apprise()
    if not found.add(url):
        raise UsageError("Apprise does not take its URL. `apprise --details` lists the forms")
    if len(found) > 1:
        raise UsageError("give each URL a receiver of its own, or a retry for one would repeat to all")
    plugin = found[0]
    # With `optional=yes` in the URL, Apprise would report a failure as a success.
    plugin.optional = False
    return plugin


def _require_opening(plugin: Any) -> None:
    # SIGNL4's status overrides its action, even when an alert is resolved.
    if plugin.action in _OPENS_NOTHING or getattr(plugin, "status", None):
        raise UsageError("take the action or status out of its URL, since statusflow opens and resolves the alerts")


class _Apprise(Receiver):
    def __init__(self, name: str, values: Mapping[str, str], plugin: Any) -> None:
        super().__init__(name, values)
        self._plugin = plugin
        self._verifies = bool(plugin.verify_certificate)
        # Apprise blocks. In a shared pool, receivers that hang could take every thread.
        self._thread = ThreadPoolExecutor(1)

    async def send(self, notice: Notice, open: Sequence[Alert]) -> None:
        if not self.takes(notice):
            return
        message, plugin = formatting.of_notice(notice, self.page_url), self._plugin_for(notice)
        title, link = formatting.shortened(escaping.inert_with_hosts(message.title), _TITLE), message.link or ""
        # A service with no titles counts ours as part of the text.
        room = max(plugin.body_maxlen - len(title) - len(link) - _SEPARATORS, 1)
        body = f"{escaping.body(message, with_hosts=True, room=room)}\n{link}".strip()
        # The severity of an open alert never falls.
        severity = notice.alert.severities[-1] if self.keeps_alerts_open else notice.alert.incident.severity
        type = "success" if notice.step is NoticeStep.RESOLVED else _TYPES[severity]
        if not await asyncio.wrap_future(self._thread.submit(self._notify, plugin, title, body, type)):
            raise Undelivered("Apprise could not deliver. `apprise -vv -b test URL` shows why")

    def _plugin_for(self, notice: Notice) -> Any:
        return self._plugin

    def _notify(self, plugin: Any, title: str, body: str, type: str) -> bool:
        import apprise

        format = "text"
        # Apprise's HTML has no-break spaces, at which a shell does not part words. Telegram, with no titles, gets none.
        if plugin.resolve_format(format) == "html" and plugin.title_maxlen > 0:
            format, body = "html", html.escape(body).replace("\n", "<br/>")
        with _authorities() as authorities:
            # Plugins pass this to `requests`, which takes a path too, and does not read SSL_CERT_FILE.
            plugin.verify_certificate = self._verifies and (authorities or True)
            return bool(apprise.Apprise(plugin).notify(body, title, type, format, timeout=self.reply_seconds))


class _Chat(_Apprise):
    def takes(self, notice: Notice) -> bool:
        return formatting.is_for_people(notice)


class _OnlyOpening(_Apprise):
    """This is an on-call service at which each message of Apprise's opens a new alert."""

    def takes(self, notice: Notice) -> bool:
        return notice.step not in (NoticeStep.UPDATED, NoticeStep.RESOLVED)


class _Resolving(_Apprise):
    """This is an on-call service whose alert is named by our key, so nothing has to be remembered over a restart."""

    keeps_alerts_open = True

    def __init__(self, name: str, values: Mapping[str, str], plugin: Any, pager: _Pager) -> None:
        super().__init__(name, values, plugin)
        self._pager, self._opening = pager, plugin.action
        plugin.body_maxlen = pager.length or plugin.body_maxlen

    def takes(self, notice: Notice) -> bool:
        return self._pager.merges or notice.step is not NoticeStep.UPDATED

    def _plugin_for(self, notice: Notice) -> Any:
        # A call that has timed out may still be running, and must not see the next alert's key.
        self._plugin = plugin = copy.copy(self._plugin)
        setattr(plugin, self._pager.key, notice.alert.key)
        plugin.action = self._pager.resolve if notice.step is NoticeStep.RESOLVED else self._opening
        return plugin


@contextmanager
def _authorities() -> Iterator[str | None]:
    """Yields a file of the CAs to trust, or None if SSL_CERT_FILE names none.

    OpenSSL trusts the system's folder of CAs beside that file. `requests` takes one path, so they are joined.
    Otherwise a private CA would shut out every public service.
    """
    paths = ssl.get_default_verify_paths()
    if not (os.environ.get("SSL_CERT_FILE") and paths.cafile):
        yield None
        return
    own = os.environ.get("REQUESTS_CA_BUNDLE") or os.environ.get("CURL_CA_BUNDLE")
    system = Path(paths.capath).glob("*.[0-9]") if paths.capath else ()
    try:
        with tempfile.NamedTemporaryFile(suffix=".pem", buffering=0) as joined:
            for path in filter(None, (paths.cafile, own, *system)):
                with suppress(OSError):
                    joined.write(Path(path).read_bytes() + b"\n")
            yield joined.name
    except OSError:
        raise Undelivered("SSL_CERT_FILE needs a temporary file to reach Apprise. Set TMPDIR") from None
