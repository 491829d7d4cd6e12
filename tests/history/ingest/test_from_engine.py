"""The history of `serve --direct`, on a real control plane."""

import json
import re
import sqlite3
import sys
import time
from contextlib import closing, suppress

import pytest

from statusflow.errors import StatusflowError
from statusflow.history.storage.database import Database
from statusflow.kafka.broker import free_ports
from statusflow.model.times import parse_time
from tests.history.postgresql import replicated, url_of
from tests.history.support import YEAR, events_at, fill, gaps_in
from tests.notify.stand_ins import StandIns
from tests.support.cluster.control_plane import ControlPlane
from tests.support.cluster.namespace import Namespace
from tests.support.programs import Process, http_get, wait_for
from tests.web.site import Client

QUICK = """
import os, runpy, time
from statusflow.history.ingest import from_engine, recorder
from statusflow.collector.kubernetes.watch.tuning import USUAL
for name in ("discovery_interval", "longest_wait"):
    object.__setattr__(USUAL, name, 0.3)
from_engine.HEARD_SECONDS = recorder.EXPIRY_SECONDS = recorder.EXPIRY_SECONDS_IN_MEMORY = 0.2
{change}
runpy.run_module("statusflow", run_name="__main__")
"""
"""statusflow, with shorter waits."""


@pytest.fixture
def serve(plane, tmp_path):
    started = []

    def serve(place, *arguments, kubeconfig=plane.kubeconfig, change=""):
        command = [sys.executable, "-c", QUICK.format(change=change)]
        arguments = "serve", "--direct", "--port", 0, "--history", place, *arguments
        started.append(Process(tmp_path, *arguments, env={"KUBECONFIG": str(kubeconfig)}, command=command))
        return started[-1]

    yield serve
    for process in started:
        process.kill()


def names_in(place):
    """The root of each event."""
    with suppress(StatusflowError):
        return sorted(json.loads(event)["data"]["resource"]["name"] for event in events_at(str(place)))


def living(server):
    """By the history."""
    return sorted(Client(server.url).names(at="now"))


def test_a_kind_that_cannot_be_listed_is_checked_later_and_holds_up_no_other(plane, namespace, serve, tmp_path):
    crd, place = plane.install("census.example.org", "Gizmo", status=True), tmp_path / "history.db"
    gizmos = f"/apis/census.example.org/v1/namespaces/{namespace.name}/gizmos"
    for name in ("kept", "gone"):
        namespace.cron_job(f"job-{name}")
        gizmo = {"apiVersion": "census.example.org/v1", "kind": "Gizmo", "metadata": {"name": f"gizmo-{name}"}}
        plane.create(gizmos, gizmo)
    chosen = "-n", namespace.name, "--kind", "CronJob", "--kind", "Gizmo"
    first = serve(place, *chosen)
    everything = ["gizmo-gone", "gizmo-kept", "job-gone", "job-kept"]
    first.wait_until(lambda: names_in(place) == everything, "the first events")
    first.stop()

    namespace.delete("cronjobs", "job-gone")
    plane.delete(f"{gizmos}/gizmo-gone")
    [stored], [nobody] = plane.get(crd)["spec"]["versions"], free_ports(1)
    webhook = {"conversionReviewVersions": ["v1"], "clientConfig": {"url": f"https://127.0.0.1:{nobody}"}}
    versions = [stored | {"storage": False}, stored | {"name": "v2"}]
    plane.patch(crd, {"spec": {"versions": versions, "conversion": {"strategy": "Webhook", "webhook": webhook}}})
    second = serve(place, *chosen).wait_until_ready()

    second.wait_until(lambda: "job-gone" not in living(second), "the end of the CronJob")
    assert "gizmos" in Client(second.url).get("/api/v1/summary")["stale"]
    assert living(second) == ["gizmo-gone", "gizmo-kept", "job-kept"]

    plane.patch(crd, {"spec": {"conversion": {"strategy": "None", "webhook": None}}})
    second.wait_until(lambda: living(second) == ["gizmo-kept", "job-kept"], "the end of the Gizmo")
    assert names_in(place) == everything
    plane.delete(crd)


def test_a_namespace_that_cannot_be_listed_is_not_taken_for_empty(plane, namespace, serve, tmp_path):
    closed, place = Namespace(plane), tmp_path / "history.db"
    namespace.cron_job("gone"), closed.cron_job("unknown")
    chosen = "-n", namespace.name, "-n", closed.name, "--kind", "CronJob"
    first = serve(place, *chosen)
    first.wait_until(lambda: names_in(place) == ["gone", "unknown"], "the first events")
    first.stop()

    namespace.delete("cronjobs", "gone")
    narrow = plane.write_kubeconfig(tmp_path / "narrow", user={"token": namespace.account("narrow", "cronjobs")})
    second = serve(place, *chosen, kubeconfig=narrow).wait_until_ready()

    second.wait_until(lambda: "gone" not in living(second), "the end of the CronJob")
    assert living(second) == ["unknown"]


def test_on_a_full_volume_it_starts_and_notifies_and_stores_later(namespace, serve, small_disk, tmp_path):
    place, ballast = small_disk / "history.db", fill(small_disk)
    namespace.deployment("web")
    namespace.set_pod(namespace.pods_of("web")[0]["name"], "ErrImagePull")
    with closing(StandIns()) as receiver:
        told = "--notify", "--state", tmp_path / "notify.db", "--hold", 0
        alertmanager = receiver.values("alertmanager")["url"]
        server = serve(place, "-n", namespace.name, *told, "--alertmanager", alertmanager).wait_until_ready()
        server.wait_until(lambda: receiver.taken["alertmanager"], "a notification")
    client = Client(server.url)
    assert "web" in client.names()
    assert client.get("/api/v1/freshness")["history"]["behind"]
    assert "statusflow_serve_history_writing 0.0" in http_get(f"{server.url}/metrics")[1]
    assert "disk is full" in server.stderr
    client.get("/api/v1/history", expect=503)

    ballast.unlink()
    server.wait_until(lambda: "web" in (names_in(place) or ()), "the events that waited")
    with closing(sqlite3.connect(place)) as connection:
        assert connection.execute("SELECT cluster FROM statusflow_claims").fetchall() == [("default",)]


def test_a_restart_on_a_full_volume_checks_the_name_before_it_stores(namespace, serve, small_disk):
    place, chosen = small_disk / "history.db", ("-n", namespace.name, "--kind", "CronJob")
    claim = {"cluster": "default", "revision": 1, "identity": {"uid": "of-another-cluster"}}
    Database.open(str(place), create=True).close()
    with closing(sqlite3.connect(place)) as connection, connection:
        connection.execute("INSERT INTO statusflow_claims VALUES ('default', 1, ?)", [json.dumps(claim)])
    ballast = fill(small_disk)
    namespace.cron_job("job")
    server = serve(place, *chosen).wait_until_ready()
    assert "job" in Client(server.url).names()

    ballast.unlink()
    assert server.popen.wait(90) == 1
    assert "the name default stands for" in server.stderr
    assert names_in(place) == []


@pytest.mark.parametrize("is_same_cluster", [True, False])
def test_a_history_without_claims_is_checked_late_too(namespace, serve, small_disk, tmp_path, is_same_cluster):
    earlier, place = tmp_path / "history.db", small_disk / "history.db"
    chosen = "-n", namespace.name, "--kind", "CronJob"
    namespace.cron_job("old")
    first = serve(earlier, *chosen)
    first.wait_until(lambda: names_in(earlier) == ["old"], "the first event")
    first.stop()
    # A copy has no side files, so it cannot be opened without room for them.
    with closing(sqlite3.connect(earlier)) as original, closing(sqlite3.connect(place)) as connection, connection:
        original.backup(connection)
        assert connection.execute("DELETE FROM statusflow_claims").rowcount == 1
        if not is_same_cluster:
            connection.execute("UPDATE statusflow_roots SET uid = 'of-another-cluster'")
    ballast = fill(small_disk)
    namespace.cron_job("new")
    server = serve(place, *chosen).wait_until_ready()
    assert "new" in Client(server.url).names()

    ballast.unlink()
    if is_same_cluster:
        server.wait_until(lambda: names_in(place) == ["new", "old"], "the events that waited")
    else:
        assert server.popen.wait(90) == 1
        assert "the name default stands for" in server.stderr
        assert names_in(place) == ["old"]


def test_what_a_failover_loses_is_stored_again_or_else_is_a_gap(plane, namespace, serve):
    with replicated() as (primary, replica, place):
        other, chosen = primary.new_database(), ("-n", namespace.name, "--kind", "CronJob")
        namespace.cron_job("early")
        serve(url_of(place, primary, replica), *chosen)
        forgetful = serve(url_of(other, primary, replica), *chosen, change="from_engine.MAX_KEPT_BATCHES = 0")
        wait_for(lambda: names_in(url_of(place, replica)) == names_in(url_of(other, replica)) == ["early"])
        replica.stop_replicating()
        namespace.cron_job("lost")
        wait_for(lambda: names_in(place) == names_in(other) == ["early", "lost"])

        primary.kill()
        replica.promote()

        wait_for(lambda: names_in(url_of(place, replica)) == ["early", "lost"], "the lost event")
        forgetful.wait_until(lambda: "stored again" in forgetful.stderr, "the new primary")
        forgetful.wait_until(lambda: living(forgetful) == ["early", "lost"], "the lost root")
        for database, reasons in ((place, []), (other, ["the database lost its changes"])):
            with closing(Database.open(url_of(database, replica))) as opened:
                assert [gap["reason"] for gap in gaps_in(opened)] == reasons


def test_a_start_with_the_clock_a_year_ahead_costs_no_event(namespace, serve, tmp_path):
    place, ahead, chosen = tmp_path / "history.db", tmp_path / "ahead", ("-n", namespace.name, "--kind", "CronJob")
    namespace.cron_job("before")
    first = serve(place, *chosen)
    first.wait_until(lambda: names_in(place) == ["before"], "the first event")
    first.stop()

    clock = f"time.time = lambda true=time.time: true() + {YEAR} * os.path.exists({str(ahead)!r})"
    clock += "; from statusflow._util import wall_clock as clock"
    clock += "; clock.now = clock.SteadyClock().now; clock.PATIENCE_SECONDS = 1"
    ahead.touch()
    namespace.cron_job("during")
    second = serve(place, *chosen, change=clock).wait_until_ready()
    client = Client(second.url)
    second.wait_until(lambda: "during" in names_in(place), "an event in the future")
    stored = client.get("/api/v1/history")["coverage"]["until"]
    second.wait_until(lambda: client.get("/api/v1/history")["coverage"]["until"] != stored, "some rounds of expiry")
    ahead.unlink()
    namespace.cron_job("later")

    # Until the step has lasted, the server's own "now" is still a year ahead.
    second.wait_until(
        lambda: parse_time(client.get("/api/v1/history")["coverage"]["until"]) <= time.time(), "the return of the clock"
    )
    second.wait_until(lambda: living(second) == ["before", "during", "later"], "all roots in the present")
    assert names_in(place) == ["before", "during", "later"]
    assert parse_time(client.get("/api/v1/history")["coverage"]["until"]) <= time.time()


def test_another_cluster_is_refused_until_it_is_said_to_replace_the_first(plane, namespace, serve, tmp_path):
    place, chosen = tmp_path / "history.db", ("-n", namespace.name, "--kind", "CronJob")

    def code_from(process):
        assert process.popen.wait(90) == 1
        assert "the name default stands for" in process.stderr
        return re.search(r"own with --cluster.*--replace-cluster (\w+)", process.stderr)[1]

    (folder := tmp_path / "other").mkdir()
    with ControlPlane(folder).running() as other:
        Namespace(other, namespace.name).cron_job("second")
        namespace.cron_job("first"), namespace.cron_job("gone")
        first = serve(place, *chosen)
        first.wait_until(lambda: names_in(place) == ["first", "gone"], "the first events")
        first.stop()
        live = "live", "--kubeconfig", other.kubeconfig, "--history", place, *chosen
        code_from(Process(tmp_path, *live))

        # As a database of format 1 is after its migration.
        with closing(sqlite3.connect(place)) as connection, connection:
            assert connection.execute("DELETE FROM statusflow_claims").rowcount == 1
        code_from(serve(place, *chosen, kubeconfig=other.kubeconfig))
        namespace.delete("cronjobs", "gone")
        first = serve(place, *chosen).wait_until_ready()
        first.wait_until(lambda: living(first) == ["first"], "the presence check")
        assert names_in(place) == ["first", "gone"]

        code = code_from(serve(place, *chosen, kubeconfig=other.kubeconfig))
        second = serve(place, *chosen, "--replace-cluster", code, kubeconfig=other.kubeconfig).wait_until_ready()
        second.wait_until(lambda: living(second) == ["second"], "the new cluster alone")
        code_from(first)
