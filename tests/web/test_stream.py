import json
import socket
import tracemalloc
from urllib.parse import urlsplit

import pytest

from statusflow.web import recent_changes
from statusflow.web.http.limits import ClientLimits
from tests.records.support import change, node, record, top_of
from tests.support.objects import Replayed, deployment, pod
from tests.support.programs import http_get, wait_for

[CHANGE] = Replayed([deployment()]).changes
LARGE = json.dumps(CHANGE | {"padding": "x" * 50_000}).encode()


def open_streams(site, count):
    return f"statusflow_serve_streams {count}.0" in http_get(f"{site.url}/metrics")[1]


def test_a_change_arrives_as_its_cloud_event_on_one_line(site):
    site.feed(deployment("earlier"))
    with site.stream() as events:
        site.call(site.state.apply_change, json.dumps(CHANGE, indent=1).replace("\n", "\r\n\n").encode())
        assert events.next() == ("message", CHANGE)


def test_filters_apply_and_deletions_are_sent(site):
    with site.stream(namespace="ml") as events:
        site.feed(deployment("other", namespace="search"), deployment(), deployment(type="DELETED"))
        assert [events.next()[1]["data"]["health"] for _ in range(2)] == ["Healthy", "Deleted"]


def test_an_overview_tells_a_failure_once_and_plumbing_only_when_it_breaks_or_recovers(site):
    top = record("chat", health="Degraded")
    site.announce(
        change(node("new")),
        change(record("engine", health="Degraded", part_of=top_of(top))),
        change(top),
        change(node("lost", health="Degraded"), was="Healthy"),
        change(node("back"), was="Degraded"),
    )
    with site.stream(recent=10, overview="true") as events:
        assert [events.name() for _ in range(3)] == ["chat", "lost", "back"]


def test_recent_counts_what_fits_the_filter(site):
    site.feed(*(deployment(f"app-{n}") for n in range(4)), pod("alone", of=None))
    with site.stream(recent=2, kind="Deployment") as events:
        assert [events.name(), events.name()] == ["app-2", "app-3"]


def test_a_client_resumes_where_it_left_off(site):
    with site.stream() as first:
        site.feed(deployment("a"), deployment("b"))
        assert first.name() == "a"
    site.feed(deployment("c"))
    with site.stream(headers={"Last-Event-ID": first.last_id}) as second:
        assert [second.name(), second.name()] == ["b", "c"]


def test_a_client_is_told_when_it_cannot_resume(site, start_site):
    with site.stream() as before:
        before.block()
    site.call(site.state.recent.note_gap)
    for server, id in ((site, before.last_id), (start_site(), before.last_id), (site, "nonsense")):
        with server.stream(headers={"Last-Event-ID": id}) as events:
            assert events.next() == ("gap", {})
            server.call(server.state.apply_change, json.dumps(CHANGE).encode())
            assert events.name() == "web"


def test_a_keep_alive_moves_the_id_past_what_was_filtered_out(start_site):
    site = start_site(limits=ClientLimits(keep_alive_seconds=0.05))
    with site.stream(kind="Pod") as events:
        site.feed(deployment())
        wait_for(lambda: events.block()["id"].endswith("-1"))


@pytest.mark.slow
def test_a_client_that_does_not_read_costs_no_memory_and_learns_of_the_gap(site):
    site.state.recent = recent_changes.RecentChanges(max_bytes=2**20)
    with site.stream() as slow, site.stream() as quick:
        tracemalloc.start()
        try:
            for _ in range(1000):
                site.call(site.state.apply_change, LARGE + b" ")
                assert quick.next()[0] == "message"
            peak = tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()
        assert peak < 5 * 2**20, "50 MB were sent"

        wait_for(lambda: slow.next()[0] == "gap")
        site.feed(deployment("later"))
        assert slow.name() == "later"


@pytest.mark.slow
def test_a_client_that_never_reads_is_dropped(start_site):
    site = start_site(limits=ClientLimits(stall_seconds=0.2))
    with socket.create_connection(("127.0.0.1", urlsplit(site.url).port)) as client:
        client.sendall(b"GET /api/v1/changes HTTP/1.1\r\nHost: localhost\r\n\r\n")
        wait_for(lambda: open_streams(site, 1))

        def dropped():
            for _ in range(50):
                site.call(site.state.apply_change, LARGE)
            return open_streams(site, 0)

        wait_for(dropped)


def test_streams_are_limited_and_a_closed_one_frees_its_place(start_site):
    site = start_site(limits=ClientLimits(streams=1))
    with site.stream():
        assert "open already" in site.get("/api/v1/changes", expect=503)["error"]
    wait_for(lambda: open_streams(site, 0))
    with site.stream() as events:
        assert events.block()["retry"]
