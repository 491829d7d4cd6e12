"""Decides who may read the API.

A request needs the token, or if there is none, a Host that a foreign page cannot use.
"""

import hmac
import ipaddress
import re
from collections.abc import Collection

from aiohttp import web
from aiohttp.typedefs import Handler, Middleware

from statusflow._util.proxies import is_loopback
from statusflow.errors import UsageError
from statusflow.settings import Settings, read_secret
from statusflow.web.http.problems import Refusal

ANY_HOST = "*"

_HOST = re.compile(r"(?:\[(?P<address>[^\]]+)\]|(?P<name>[^:]+?)\.?)(?::\d*)?")


def token_of(settings: Settings) -> str | None:
    """Refuses settings that would show the fleet to the network without anyone having said so."""
    token = read_secret(settings.token, settings.token_file)
    if token is not None and not re.fullmatch("[!-~]+", token):
        where = settings.token_file or "STATUSFLOW_TOKEN"
        raise UsageError(f"{where}: a token is one word of printable ASCII, such as `openssl rand -hex 32` prints")
    if not (token or is_loopback(settings.host) or settings.allow_unauthenticated):
        raise UsageError(
            f"--host {settings.host} lets others read every root. Set STATUSFLOW_TOKEN or --token-file, "
            "or pass --allow-unauthenticated"
        )
    return token


def guard(token: str | None, hosts: Collection[str]) -> Middleware:
    """Guards /api. The page's files, the probes and the metrics hold no text from a cluster, and stay open."""
    names = {host.lower() for host in hosts}

    @web.middleware
    async def check(request: web.Request, handler: Handler) -> web.StreamResponse:
        if request.path.startswith("/api/"):
            if token is not None:
                _check_token(request.headers.get("Authorization", ""), token)
            elif ANY_HOST not in names:
                _check_host(request.headers.get("Host", "localhost"), names)
        return await handler(request)

    return check


def _check_token(header: str, token: str) -> None:
    scheme, _, given = header.partition(" ")
    if scheme.lower() != "bearer" or not hmac.compare_digest(given.strip().encode(errors="replace"), token.encode()):
        raise Refusal(401, "send the token as `Authorization: Bearer TOKEN`", {"WWW-Authenticate": "Bearer"})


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
