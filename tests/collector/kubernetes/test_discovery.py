"""Which kinds are watched, as the cluster's kinds come and go."""

import pytest
from aiohttp import web

from statusflow.collector.kubernetes.watch.states import DISCOVERY
from statusflow.engine.route.intake import Rules
from statusflow.errors import UsageError

OWN_GROUPS = ("networking.k8s.io", "apiregistration.k8s.io")


def watched(watcher):
    return {key[1:] for key in watcher.states.kinds()} - {DISCOVERY}


@pytest.fixture(scope="module")
def widgets(plane):
    plane.install("example.org", "Widget")


@pytest.mark.parametrize("old_discovery", [False, True], ids=["aggregated", "a request per group"])
def test_every_known_kind_is_watched_children_first(watch, relay, old_discovery):
    relay.old_discovery = old_discovery
    watcher = watch(kinds=None, namespaces=None).settled()

    built_in = {
        kind
        for kind in Rules().registry.watched
        if kind[0] in ("", "apps", "batch", "autoscaling") or kind[0] in OWN_GROUPS
    }
    assert built_in <= watched(watcher) <= Rules().registry.watched
    assert any(request.path == "/apis/apps/v1" for request in relay.requests) == old_discovery
    assert relay.to("horizontalpodautoscalers")[0].path.startswith("/apis/autoscaling/v2/")
    first = {plural: relay.to(plural) for plural in ("pods", "replicasets", "deployments", "jobs")}
    for child, owner in (("pods", "replicasets"), ("replicasets", "deployments"), ("pods", "jobs")):
        assert first[child][1].time < first[owner][0].time


@pytest.fixture(scope="module")
def kinds_with_a_status(plane):
    definitions = [
        plane.install("example.org", "Gadget", status=True),
        plane.install("snapshot.example.x-k8s.io", "Copy", status=True),
    ]
    yield {("example.org", "Gadget"), ("snapshot.example.x-k8s.io", "Copy")}
    for definition in definitions:
        plane.delete(definition)


@pytest.mark.parametrize("old_discovery", [False, True], ids=["aggregated", "a request per group"])
def test_all_kinds_adds_the_custom_kinds_that_have_a_status(watch, relay, widgets, kinds_with_a_status, old_discovery):
    relay.old_discovery = old_discovery
    usual = watched(watch(kinds=None, namespaces=None).settled())

    assert watched(watch(kinds=None, namespaces=None, all_kinds=True).settled()) == usual | kinds_with_a_status
    assert not usual & kinds_with_a_status


def test_beside_all_kinds_a_named_kind_is_added(watch, widgets, kinds_with_a_status):
    found = watched(watch(kinds=["widgets"], all_kinds=True).settled())
    assert found >= {("example.org", "Widget"), ("", "Pod"), *kinds_with_a_status}


def test_with_namespaces_cluster_wide_kinds_are_watched_only_if_named(watch):
    assert ("", "Node") not in watched(watch(kinds=None).settled())
    watch(kinds=["nodes"]).hears("ADDED", "node-1")


def test_rules_add_kinds_but_never_secrets(watch, namespace, relay, widgets):
    class Everything:
        def __contains__(self, group_kind):
            return True

    namespace.custom("Widget", "widget")
    namespace.create("secrets", "secret")
    watcher = watch(kinds=None, rules=Rules(kinds=Everything())).hears("ADDED", "widget").settled()

    assert ("", "ConfigMap") in watched(watcher)
    assert relay.to("secrets") == []


@pytest.mark.parametrize("name", ["Secret", "secrets", "secrets.v1", "ConfigMap", "apps/Deployment"])
def test_kinds_that_cannot_be_watched(watch, relay, name):
    with pytest.raises(UsageError, match="--kind: "):
        watch(kinds=[name]).settled()
    assert relay.to("secrets") == []


@pytest.mark.parametrize("name", ["Deployment", "deploy", "deployments.apps", "deployment.v1.apps"])
def test_a_kind_is_named_as_for_kubectl(watch, name):
    assert watched(watch(kinds=[name]).settled()) == {("apps", "Deployment")}


def test_a_crd_comes_and_goes(watch, namespace, plane):
    watcher = watch(kinds=["TFJob"]).settled()
    assert "serves no TFJob" in watcher.states.problems()[0]

    definition = plane.install("kubeflow.org", "TFJob")
    namespace.custom("TFJob", "train")
    watcher.hears("ADDED", "train").wait_until(lambda: not watcher.states.problems())
    assert watched(watcher) == {("kubeflow.org", "TFJob")}

    plane.delete(definition)
    watcher.hears("DELETED", "train").wait_until(lambda: ("kubeflow.org", "TFJob") not in watched(watcher))


def test_a_crd_that_was_removed_unseen_takes_its_objects_along(watch, namespace, plane):
    definition = plane.install("kubeflow.org", "PyTorchJob")
    namespace.custom("PyTorchJob", "train")
    earlier = watch(kinds=None).hears("ADDED", "train").stop()
    plane.delete(definition)

    patient = watch(after=earlier, kinds=None)
    patient.wait_until(lambda: ("kubeflow.org", "PyTorchJob") not in watched(patient.settled()))
    watch(after=patient.stop(), kinds=None, tuning={"absence": 0.5}).hears("DELETED", "train")


def test_a_group_that_does_not_answer_is_not_taken_for_removed(watch, namespace, relay):
    namespace.cron_job("kept")
    earlier = watch(tuning={"absence": 0}).settled().stop()
    relay.old_discovery = True
    relay.answer = lambda request: web.Response(status=503) if request.path == "/apis/batch/v1" else None

    watcher = watch(tuning={"absence": 0}, after=earlier, kinds=None).settled()
    assert watcher.states.problems() == ["default: the server cannot tell the kinds of batch"]
    assert watcher.heard == [("ADDED", namespace.name)]


def test_long_and_deep_objects_stop_nothing(watch, namespace, widgets):
    def create(name, spec):
        head = f'{{"apiVersion": "example.org/v1", "kind": "Widget", "metadata": {{"name": "{name}"}}'
        namespace.plane.request("POST", namespace.path("widgets"), f'{head}, "spec": {spec}}}'.encode())

    deep = "[" * 3000 + "]" * 3000
    create("deep-listed", deep)
    watcher = watch(kinds=["widgets"]).settled()
    create("deep-watched", deep)
    create("long", '"' + "<" * 200_000 + '\u0085"')

    watcher.hears("ADDED", "long")
    assert [name for _, name in watcher.heard] == ["deep-listed", "deep-watched", "long"]
    assert bytes(watcher.events[-1].spec).decode().endswith('\u0085"')
