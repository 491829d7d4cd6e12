"""Large replies, and clients that do not read them."""

import http.client
import json
import socket
import tracemalloc
from contextlib import ExitStack
from urllib.parse import urlsplit

import pytest

from statusflow.web.http.limits import ClientLimits
from tests.support.objects import Replayed, deployment
from tests.support.programs import wait_for

MIB = 2**20
COUNT = 100
REPLY_BYTES = 9 * MIB  # more than the kernel's buffers take
PATHS = ["/api/v1/history?limit=5000", "/api/v1/roots?limit=500"]


@pytest.fixture
def start_full_site(start_site):
    replayed = Replayed([deployment(f"app-{n}") for n in range(COUNT)])
    padding = {"padding": "x" * (REPLY_BYTES // COUNT)}

    def start(**limits):
        site = start_site(limits=ClientLimits(**limits))
        site.store(events=[json.dumps(change | padding).encode() for change in replayed.changes])
        site.put(*(record | padding for record in replayed.current.values()))
        return site

    return start


@pytest.fixture
def ask():
    """Gives the response once its headers have come. Its connection stays open."""
    with ExitStack() as stack:

        def ask(site, path, method="GET"):
            connection = http.client.HTTPConnection(urlsplit(site.url).netloc, timeout=60)
            stack.callback(connection.close)
            connection.connect()
            connection.sock.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 2**16)
            connection.request(method, path)
            return connection.getresponse()

        yield ask


@pytest.fixture
def held():
    """How many bytes this process has taken since it was first asked, and still holds."""
    yield lambda: tracemalloc.start() or tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()


@pytest.mark.slow
@pytest.mark.parametrize("path", PATHS)
def test_clients_that_do_not_read_hold_little_memory_and_keep_nobody_out(start_full_site, ask, held, path):
    site = start_full_site(reply_bytes=20 * MIB, slow_seconds=0)
    held()

    stalled = [ask(site, path) for _ in range(8)]

    # Two fit, and the encoder reserves up to half as much again.
    wait_for(lambda: held() < 4 * REPLY_BYTES, "the memory of the dropped clients", seconds=20)
    assert len(json.load(ask(site, path))["items"]) == COUNT
    with pytest.raises((http.client.IncompleteRead, ConnectionError)):
        stalled[0].read()


@pytest.mark.slow
def test_a_client_that_never_reads_its_reply_is_dropped(start_full_site, ask, held):
    site = start_full_site(stall_seconds=0.2)
    held()

    assert ask(site, PATHS[0]).status == 200

    wait_for(lambda: held() < 3 * MIB, "the reply's memory", seconds=20)


@pytest.mark.slow
def test_a_client_that_has_just_begun_is_not_dropped_for_another(start_full_site, ask):
    site = start_full_site(reply_bytes=MIB, slow_seconds=600)
    first, second = ask(site, PATHS[0]), ask(site, PATHS[0])

    assert (second.status, second.headers["Retry-After"]) == (503, "5")
    assert site.get("/api/v1/summary")["health"]["Healthy"] == COUNT
    assert len(json.load(first)["items"]) == COUNT
    wait_for(lambda: ask(site, PATHS[0]).status == 200)


@pytest.mark.parametrize("method", ["GET", "HEAD"])
def test_an_idle_connection_does_not_hold_its_last_reply(start_full_site, ask, held, method):
    site = start_full_site()
    held()

    response = ask(site, PATHS[1], method)

    length = int(response.headers["Content-Length"])
    assert length > REPLY_BYTES
    assert len(response.read()) == (length if method == "GET" else 0)
    assert (response.headers["Content-Type"], response.headers["Cache-Control"]) == ("application/json", "no-store")
    wait_for(lambda: held() < 3 * MIB, "the reply's memory", seconds=20)
