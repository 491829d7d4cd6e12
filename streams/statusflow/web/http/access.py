"""Decides who may read the API and the names in the metrics, and how much of it.

A request needs a token or the login proxy's secret. If the server has neither, it needs a Host that a foreign page
cannot use.
"""

import base64
import hmac
import ipaddress
import re
from collections.abc import Collection

from aiohttp import web
from aiohttp.typedefs import Handler

from statusflow._util.proxies import is_loopback
from statusflow.errors import UsageError
from statusflow.records.scope import EVERYTHING, Scope
from statusflow.settings import Settings, read_secret
from statusflow.web.http.access_file import AccessRules, LoginProxy
from statusflow.web.http.problems import Refusal

ANY_HOST = "*"

_HOST = re.compile(r"(?:\[(?P<address>[^\]]+)\]|(?P<name>[^:]+?)\.?)(?::\d*)?")


def token_of(settings: Settings) -> str | None:
    """Returns the main token. Refuses to show the fleet to the network without a token, unless that was asked for."""
    token = read_secret(settings.token, settings.token_file)
    if token is not None and not re.fullmatch("[!-~]+", token):
        where = settings.token_file or "STATUSFLOW_TOKEN"
        raise UsageError(f"{where}: a token is one word of printable ASCII, such as `openssl rand -hex 32` prints")
    if not (token or settings.access or is_loopback(settings.host) or settings.allow_unauthenticated):
        raise UsageError(
            f"--host {settings.host} lets others read every root. Set STATUSFLOW_TOKEN or --token-file, "
            "or pass --allow-unauthenticated"
        )
    return token


class Access:
    def __init__(self, token: str | None, hosts: Collection[str], rules: AccessRules | None = None) -> None:
        self._hosts, self._is_open = {host.lower() for host in hosts}, token is None and rules is None
        self._tokens = {**({token: EVERYTHING} if token else {}), **(rules.tokens if rules else {})}
        self._proxy = rules.proxy if rules else None

    @web.middleware
    async def guard(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        """Guards /api. The page's files and the probes stay open, and so do the metrics, without their names."""
        if request.path.startswith("/api/"):
            self.scope_of(request)
        return await handler(request)

    def sees_everything(self, request: web.Request) -> bool:
        try:
            return self.scope_of(request).is_everything
        except Refusal:
            return False

    def scope_of(self, request: web.Request) -> Scope:
        """Raises `Refusal` for a request that may see nothing."""
        if self._is_open:
            if ANY_HOST not in self._hosts:
                _check_host(request.headers.get("Host", "localhost"), self._hosts)
            return EVERYTHING
        scheme, _, given = request.headers.get("Authorization", "").partition(" ")
        if scheme.lower() == "bearer":
            for token, scope in self._tokens.items():
                if hmac.compare_digest(given.strip().encode(errors="replace"), token.encode()):
                    return scope
        elif scheme.lower() == "basic" and self._proxy and _has_password(given, self._proxy.secret):
            return _scope_of_groups(request, self._proxy)
        raise Refusal(401, "send the token as `Authorization: Bearer TOKEN`", {"WWW-Authenticate": "Bearer"})


def _has_password(credentials: str, password: str) -> bool:
    """Checks Basic credentials by their end, because the user's name comes first and may contain colons."""
    try:
        ending = f":{password}".encode()
        return hmac.compare_digest(base64.b64decode(credentials)[-len(ending) :], ending)
    except ValueError:
        return False


def _scope_of_groups(request: web.Request, proxy: LoginProxy) -> Scope:
    lines = request.headers.getall(proxy.groups_header, [])
    if len(lines) > 1:
        raise Refusal(
            403, f"{proxy.groups_header} came twice. The login proxy must replace the one that a client sends"
        )
    named = {group.strip() for line in lines for group in line.split(",")}
    if not (scopes := [scope for group, scope in proxy.groups.items() if group in named]):
        raise Refusal(403, "none of your groups may see anything here. Ask to have one added to the access file")
    return Scope.union(scopes)


def _check_host(header: str, names: Collection[str]) -> None:
    """Any site can point its own name at 127.0.0.1 (DNS rebinding). It cannot do that with an address or localhost."""
    found = _HOST.fullmatch(header.lower())
    host = (found["address"] or found["name"]) if found else ""
    if host == "localhost" or host.endswith(".localhost") or host in names:
        return
    try:
        ipaddress.ip_address(host)
    except ValueError:
        raise Refusal(403, "this server does not answer to that name; add it with --allowed-host") from None
