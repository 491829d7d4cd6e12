"""List and watch against a real API server, with faults on the way to it."""

import json

import pytest
from aiohttp import web

from tests.support.cluster.namespace import Namespace


def deleted(watcher):
    return [name for type, name in watcher.heard if type == "DELETED"]


def test_a_paged_list_then_a_watch(watch, namespace, relay):
    for name in "abcde":
        namespace.cron_job(name)
    watcher = watch(tuning={"page_size": 2}).settled()
    namespace.patch("cronjobs", "a", {"spec": {"suspend": True}})
    namespace.delete("cronjobs", "b")

    watcher.hears("DELETED", "b")
    assert watcher.heard == [*(("ADDED", name) for name in "abcde"), ("MODIFIED", "a"), ("DELETED", "b")]
    assert {(event.cluster, event.api_version, event.group_kind) for event in watcher.events} == {
        ("default", "batch/v1", ("batch", "CronJob"))
    }
    assert ["continue" in request.query for request in relay.to("cronjobs")] == [False, True, True, False]


def test_a_broken_connection_resumes_and_loses_no_step(watch, namespace, relay):
    namespace.cron_job("a")
    watcher = watch().settled()
    relay.cut()
    watcher.wait_until(lambda: not watcher.states.is_watching("default"))
    assert "broke" in watcher.states.problems()[0]
    for suspend in (True, False):
        namespace.patch("cronjobs", "a", {"spec": {"suspend": suspend}})
    relay.mend()

    watcher.wait_until(lambda: len(watcher.events) == 3 and not watcher.states.problems())
    assert [json.loads(bytes(event.spec))["suspend"] for event in watcher.events] == [False, True, False]
    assert len(relay.lists("cronjobs")) == 1


def test_a_bookmark_moves_the_place_to_resume_from(watch, namespace, relay):
    ahead = namespace.create("configmaps", "x")["metadata"]["resourceVersion"]
    bookmark = {"type": "BOOKMARK", "object": {"kind": "CronJob", "metadata": {"resourceVersion": "1" + ahead}}}
    relay.answer = lambda request: web.Response(text=json.dumps(bookmark) + "\n") if request.is_watch else None
    watcher = watch()

    watcher.wait_until(lambda: len(relay.to("cronjobs")) > 2)
    assert relay.to("cronjobs")[1].query["allowWatchBookmarks"] == "true"
    assert relay.to("cronjobs")[2].query["resourceVersion"] == "1" + ahead
    assert watcher.events == []


def test_a_version_from_the_future_leads_to_a_list(watch, namespace, relay):
    """As after a restore of etcd. The server answers such a watch with silence, not with an error."""
    ahead = {"type": "BOOKMARK", "object": {"metadata": {"resourceVersion": "900000000"}}}
    answers = [web.Response(text=json.dumps(ahead) + "\n")]
    relay.answer = lambda request: answers.pop() if request.is_watch and answers else None
    watcher = watch(tuning={"watch_lasts": (1, 1)}).settled()
    namespace.cron_job("a")

    watcher.hears("ADDED", "a")
    assert watcher.errors("Expired") == 1


def test_after_a_410_the_list_tells_what_changed_and_what_is_gone(watch, namespace, relay):
    for name in ("same", "changed", "gone", "again"):
        namespace.cron_job(name)
    watcher = watch().settled()
    relay.cut()
    namespace.patch("cronjobs", "changed", {"spec": {"suspend": True}})
    namespace.delete("cronjobs", "gone")
    namespace.delete("cronjobs", "again")
    namespace.cron_job("again")
    namespace.plane.compact()
    relay.mend()

    watcher.hears("DELETED", "gone")
    assert watcher.heard[4:] == [("ADDED", "again"), ("MODIFIED", "changed"), ("DELETED", "again"), ("DELETED", "gone")]
    assert watcher.events[6].metadata.uid == watcher.events[0].metadata.uid != watcher.events[4].metadata.uid
    assert watcher.errors("Expired") == 1


def test_a_full_backlog_stops_the_list_and_an_expired_continue_starts_it_again(watch, namespace, relay):
    for name in "abcde":
        namespace.cron_job(name)
    watcher = watch(tuning={"page_size": 2, "backlog_bytes": 1}, reading=False)
    watcher.wait_until(lambda: watcher.source.backlog.size)
    namespace.delete("cronjobs", "a")
    namespace.plane.compact()
    assert (len(watcher.source.inventory), len(relay.to("cronjobs"))) == (1, 1)
    watcher.reading = True

    watcher.hears("DELETED", "a")
    assert relay.to("cronjobs")[1].status == 410
    assert watcher.heard == [*(("ADDED", name) for name in "abcde"), ("DELETED", "a")]


def test_retry_after_is_obeyed(watch, namespace, relay):
    namespace.cron_job("a")
    answers = [web.Response(status=429, headers={"Retry-After": "1"})]
    relay.answer = lambda request: answers.pop() if request.path.endswith("cronjobs") and answers else None

    watcher = watch().hears("ADDED", "a")
    refused, repeated = relay.lists("cronjobs")
    assert repeated.time - refused.time >= 1
    assert watcher.errors("TooManyRequests") == 1


@pytest.mark.parametrize("path", ["/api", "/cronjobs"])
def test_a_429_after_an_outage_is_routine(watch, namespace, relay, caplog, path):
    namespace.cron_job("a")
    answers = [web.Response(status=status) for status in (429, 503, 503, 503)]
    relay.answer = lambda request: answers.pop() if request.path.endswith(path) and answers else None

    watcher = watch().hears("ADDED", "a")
    assert watcher.errors("TooManyRequests") == 1
    warnings = " ".join(record.getMessage() for record in caplog.records if record.levelname == "WARNING")
    assert ("HTTP 503" in warnings, "HTTP 429" in warnings) == (True, False)


def test_a_silent_connection_is_replaced(watch, namespace, relay):
    watcher = watch(tuning={"silence": 1}).settled()
    relay.mute()
    namespace.cron_job("a")

    watcher.hears("ADDED", "a")
    assert watcher.errors("Silent")
    assert len(relay.lists("cronjobs")) == 1


FAILED_PAGES = {
    "an error": lambda: web.Response(status=500),
    "forbidden": lambda: web.Response(status=403),
    "not found": lambda: web.Response(status=404, text="404 page not found"),
    "a proxy's page": lambda: web.Response(text="<html>Sign in</html>"),
    "other JSON": lambda: web.json_response({"metadata": {"resourceVersion": "5"}}),
    "no version": lambda: web.json_response({"metadata": {}, "items": []}),
    "cut off": lambda: web.Response(text='{"metadata": {"resourceVersion": "5"}, "items": ['),
}


@pytest.mark.parametrize("page", FAILED_PAGES.values(), ids=FAILED_PAGES)
def test_a_failed_list_invents_no_deletion(watch, namespace, relay, page):
    for name in "abc":
        namespace.cron_job(name)
    earlier = watch(tuning={"page_size": 2}).settled().stop()
    relay.answer = lambda request: page() if "continue" in request.query else None
    watcher = watch(tuning={"page_size": 2}, after=earlier)
    watcher.wait_until(lambda: watcher.states.errors.copy().total() >= 2)
    assert watcher.states.problems()
    relay.answer = lambda request: None

    watcher.wait_until(lambda: watcher.states.is_watching("default")).hears("MODIFIED", "c")
    assert deleted(watcher) == []


def test_a_narrower_selector_reports_only_what_is_really_gone(watch, namespace):
    for name, team in (("kept", "a"), ("gone", "a"), ("hidden", "b"), ("hidden-and-gone", "b")):
        namespace.cron_job(name, {"team": team})
    earlier = watch().settled().stop()
    namespace.delete("cronjobs", "gone")
    namespace.delete("cronjobs", "hidden-and-gone")

    narrow = watch(after=earlier, selector="team=a").settled().stop()
    assert deleted(narrow) == ["gone", "hidden-and-gone"]

    namespace.delete("cronjobs", "hidden")
    assert deleted(watch(after=narrow).settled()) == ["hidden"]


def test_fewer_namespaces_or_kinds_invent_no_deletion(watch, namespace, plane):
    other = Namespace(plane)
    other.cron_job("elsewhere")
    namespace.gpu_pod("another-kind")
    namespace.cron_job("kept")
    earlier = watch(namespaces=[namespace.name, other.name], kinds=["cj", "pods"]).settled().stop()
    assert len(earlier.stubs) == 3

    watcher = watch(after=earlier).settled()
    assert watcher.heard == [("MODIFIED", "kept")]
    assert watcher.stubs == earlier.stubs


def test_an_object_that_stops_matching_is_deleted_whether_or_not_that_was_seen(watch, namespace):
    for name in ("seen", "unseen"):
        namespace.cron_job(name, {"team": "a"})
    earlier = watch(selector="team=a").settled()
    namespace.patch("cronjobs", "seen", {"metadata": {"labels": {"team": "b"}}})
    earlier.hears("DELETED", "seen").stop()
    namespace.patch("cronjobs", "unseen", {"metadata": {"labels": {"team": "b"}}})

    assert watch(after=earlier, selector="team=a").settled().heard == [("DELETED", "unseen")]


def test_a_403_is_named_while_the_other_kinds_go_on_and_ends_with_the_grant(watch, namespace, tmp_path, caplog):
    token = namespace.account("reader", "cronjobs")
    kubeconfig = namespace.plane.write_kubeconfig(tmp_path / "reader", {"token": token})
    namespace.gpu_pod("pod")
    watcher = watch(kubeconfig=kubeconfig, kinds=["CronJob", "Pod"]).settled()
    namespace.cron_job("job")

    watcher.hears("ADDED", "job").wait_until(lambda: len(watcher.states.problems()) == 1)
    assert watcher.states.problems() == [f"default: no permission to list and watch pods in {namespace.name}"]
    assert watcher.states.kinds()["default", "", "Pod"] == (False, 0)
    assert caplog.text.count('cannot list resource "pods"') == 1

    namespace.grant("reader", "pods")
    watcher.hears("ADDED", "pod").wait_until(lambda: not watcher.states.problems())


def test_the_api_server_restarts(watch, namespace, plane):
    namespace.gpu_pod("old")
    watcher = watch(kubeconfig=plane.kubeconfig, kinds=["Pod"]).settled()
    plane.kill("kube-apiserver")
    try:
        watcher.wait_until(lambda: any("connection refused" in text for text in watcher.states.problems()))
    finally:
        plane.start_api_server()
    namespace.delete("pods", "old")
    namespace.gpu_pod("new")

    watcher.hears("DELETED", "old").hears("ADDED", "new").wait_until(lambda: not watcher.states.problems())
    assert deleted(watcher) == ["old"]
