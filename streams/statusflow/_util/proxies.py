"""Which proxy, if any, leads to a server."""

import ipaddress
import urllib.request
from collections.abc import Iterable
from contextlib import suppress
from urllib.parse import urlsplit


def is_loopback(host: str | None) -> bool:
    return (host or "").lower() == "localhost" or _is_within(host, ("127.0.0.0/8", "::1"))


def proxy_for(server: str) -> str | None:
    """Reads HTTPS_PROXY and NO_PROXY as kubectl does: loopback is always direct, and NO_PROXY may hold networks."""
    url, proxies = urlsplit(server), urllib.request.getproxies_environment()
    exempt = proxies.get("no", "").split(",")
    if is_loopback(url.hostname) or urllib.request.proxy_bypass(url.netloc) or _is_within(url.hostname, exempt):
        return None
    proxy = proxies.get(url.scheme)
    return f"http://{proxy}" if proxy and "://" not in proxy else proxy


def _is_within(host: str | None, networks: Iterable[str]) -> bool:
    for network in networks:
        with suppress(ValueError):
            if ipaddress.ip_address(host or "") in ipaddress.ip_network(network.strip(), strict=False):
                return True
    return False
