"""Which proxy, if any, leads to a server."""

import ipaddress
import urllib.request
from contextlib import suppress
from urllib.parse import urlsplit


def proxy_for(server: str) -> str | None:
    """HTTPS_PROXY and NO_PROXY as kubectl reads them: loopback is always direct, and NO_PROXY may hold networks."""
    url, proxies = urlsplit(server), urllib.request.getproxies_environment()
    if url.hostname == "localhost" or urllib.request.proxy_bypass(url.netloc):
        return None
    for entry in ("127.0.0.0/8", "::1", *proxies.get("no", "").split(",")):
        with suppress(ValueError):
            if ipaddress.ip_address(url.hostname or "") in ipaddress.ip_network(entry.strip(), strict=False):
                return None
    return proxies.get(url.scheme)
