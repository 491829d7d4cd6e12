"""The chart's `--host ""` works on IPv4, on IPv6 and on both."""

import asyncio
import errno
import socket

import pytest
from prometheus_client import CollectorRegistry

from statusflow import settings
from statusflow.errors import UsageError
from statusflow.kafka.broker import free_ports
from statusflow.metrics.endpoints import listening, probes
from statusflow.web.http import access
from tests.support.programs import http_get


def answering(host):
    """The loopback addresses at which a server on `host` answers."""

    async def ask():
        [port] = free_ports(1)
        async with listening(probes(CollectorRegistry(), lambda: None), host, port) as url:
            assert url == f"http://{host or '0.0.0.0'}:{port}"
            urls = {name: f"http://{name}:{port}/healthz" for name in ("127.0.0.1", "[::1]")}
            return {name for name in urls if (await asyncio.to_thread(http_get, urls[name]))[0] == 200}

    return asyncio.run(ask())


def test_an_empty_host_is_both_families_and_the_default_is_loopback():
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        pytest.skip("missing: IPv6 on loopback")
    assert answering(settings.load(host="").host) == {"127.0.0.1", "[::1]"}
    assert answering(settings.load().host) == {"127.0.0.1"}


def test_an_empty_host_works_on_a_kernel_without_ipv6(monkeypatch):
    class WithoutIPv6(socket.socket):
        def __init__(self, family=-1, *arguments, **options):
            if family == socket.AF_INET6:
                raise OSError(errno.EAFNOSUPPORT, "Address family not supported by protocol")
            super().__init__(family, *arguments, **options)

    monkeypatch.setattr(socket, "socket", WithoutIPv6)
    assert answering("") == {"127.0.0.1"}


def test_the_page_needs_a_token_on_an_empty_host():
    with pytest.raises(UsageError, match="lets others read every root"):
        access.token_of(settings.load(host=""))
