"""A label selector chooses roots. What explains them comes along, whatever its labels."""

from urllib.parse import quote

import pytest

from statusflow.collector.kubernetes.selector.label_selector import LabelSelector
from statusflow.engine.route.intake import Rules
from statusflow.engine.route.trimming import trimmed
from statusflow.errors import UsageError
from statusflow.ingest.explains_only import EXPLAINS_ONLY, explains_only
from tests.support.cluster.namespace import pod_spec
from tests.support.objects import Replayed

OURS = {"team": "a"}
KINDS = ["deploy", "rs", "pods", "pvc", "jobs", "cj", "events", "nodes"]
LABELS = [
    {},
    OURS,
    {"team": "b", "size": "3"},
    {"team": "", "size": "big"},
    {"x.io/team": "a", "in": "in", "size": "10"},
]
SELECTORS = [
    *("team", "!team", "! team", "team=a", " team == a ", "team!=a", "team=", "team!=", "team=,size", "x.io/team=a"),
    *("team in (a,b)", "team in(a, b),size", "team notin (a)", "team in ()", "team in (a,)", "team in (,b)"),
    *("in in (in)", "size>3", "size < 10", "team,!size", "team notin (a,b),size>1"),
    *("team in (", "a b", "=x", "team=a,,", "team=a,", ",team", "team=no spaces!", "!team=a", "size>big", "size>"),
    *("team in a", "team in (a b)", "X.io/team", "a/b/c", "team=-a", "team===a", "team=" + "a" * 64, "teamin(a)"),
]


def sent(watcher):
    """The kinds of what is alive, by name, with a `+` if it only explains."""
    latest = {event.metadata.uid: event for event in watcher.events}.values()
    return sorted(event.group_kind[1] + "+" * explains_only(event.metadata) for event in latest if not event.deleted)


def records(*watchers):
    current = Replayed([trimmed(event, Rules()) for watcher in watchers for event in watcher.events]).current
    return {record["resource"]["name"]: record for record in current.values()}


def claim(namespace, name, labels=None):
    spec = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    namespace.create("persistentvolumeclaims", name, labels, spec=spec)
    return [{"name": "data", "persistentVolumeClaim": {"claimName": name}}]


def owned_by(owner, kind):
    metadata = owner["metadata"]
    reference = {"apiVersion": owner["apiVersion"], "kind": kind, "name": metadata["name"], "uid": metadata["uid"]}
    return {"ownerReferences": [reference | {"controller": True}]}


def family(namespace, name, labels):
    namespace.deployment(name, labels=labels, volumes=claim(namespace, f"{name}-data"))
    (pod,) = namespace.pods_of(name)
    namespace.event(f"{name}-mount", pod)
    namespace.event(f"{name}-volume", {"name": f"{name}-data"}, "ProvisioningFailed", kind="PersistentVolumeClaim")
    return pod


def test_selectors_are_read_as_the_server_reads_them(namespace):
    for number, labels in enumerate(LABELS):
        namespace.create("services", f"s{number}", labels, spec={"clusterIP": "None"})

    def theirs(text):
        try:
            found = namespace.plane.get(f"{namespace.path('services')}?labelSelector={quote(text)}")["items"]
        except AssertionError:
            return "refused"
        return [service["metadata"].get("labels", {}) for service in found]

    def ours(text):
        try:
            return list(filter(LabelSelector(text).matches, LABELS))
        except UsageError:
            return "refused"

    assert {text: ours(text) for text in SELECTORS} == {text: theirs(text) for text in SELECTORS}


def test_a_wrong_selector_is_a_wrong_call(watch):
    with pytest.raises(UsageError, match="--selector: cannot read 'team in \\('"):
        watch(selector="app,team in (")


@pytest.mark.parametrize("when", ["listed", "watched", "labelled later"])
def test_a_chosen_root_brings_all_that_explains_it_and_nothing_else(watch, namespace, when):
    watcher = None if when == "listed" else watch(kinds=KINDS, selector="team=a").settled()
    family(namespace, "other", {"team": "b"})
    pod = family(namespace, "web", {} if when == "labelled later" else OURS)
    namespace.gpu_pod("other-alone")
    watcher = watcher or watch(kinds=KINDS, selector="team=a").settled()
    if when == "labelled later":
        namespace.patch("deployments", "web", {"metadata": {"labels": OURS}})
    watcher.hears("ADDED", "web").hears("ADDED", "web-mount").hears("ADDED", "web-volume").hears("ADDED", "node-1")
    namespace.set_pod(pod["name"], "ImagePullBackOff")

    watcher.wait_until(lambda: b"ImagePullBackOff" in bytes(watcher.of_kind("Pod")[-1].raw))
    assert set(sent(watcher)) == {"Deployment", "ReplicaSet+", "Pod+", "PersistentVolumeClaim+", "Event+", "Node+"}
    assert [name for _, name in watcher.heard if "other" in name] == []
    if when == "listed":
        assert watcher.heard.index(("ADDED", pod["name"])) < watcher.heard.index(("ADDED", "web"))
    found = records(watcher)
    assert list(found) == ["web"]
    assert "ImagePullBackOff" in [cause["reason"] for cause in found["web"]["causes"]]


def test_a_root_in_between_gets_a_record_only_while_it_matches(watch, namespace):
    def job_is(health):
        watcher.wait_until(lambda: records(watcher).get("run", {}).get("health") == health)

    owner = owned_by(namespace.cron_job("nightly", OURS), "CronJob")
    template = {"spec": pod_spec() | {"restartPolicy": "Never"}}
    namespace.create("jobs", "run", None, owner, spec={"suspend": True, "template": template})
    watcher = watch(kinds=["cj", "jobs"], selector="team=a").settled()
    assert (sent(watcher), list(records(watcher))) == (["CronJob", "Job+"], ["nightly"])

    namespace.patch("jobs", "run", {"metadata": {"labels": OURS}})
    watcher.wait_until(lambda: "run" in records(watcher))
    namespace.patch("jobs", "run", {"metadata": {"labels": None}})
    job_is("Deleted")


def test_what_only_explains_is_deleted_after_a_restart_and_gets_no_record_then(watch, namespace):
    namespace.create("pods", "train", OURS, spec=pod_spec() | {"volumes": claim(namespace, "data")})
    earlier = watch(kinds=KINDS, selector="team=a").settled().stop()
    namespace.patch("persistentvolumeclaims", "data", {"metadata": {"finalizers": None}})
    namespace.delete("persistentvolumeclaims", "data")

    watcher = watch(after=earlier, kinds=KINDS, selector="team=a").hears("DELETED", "data")
    assert list(records(earlier, watcher)) == ["train"]


def test_a_narrower_selector_takes_no_record_and_a_wider_one_gives_them(watch, namespace):
    namespace.create("pods", "train", OURS, spec=pod_spec() | {"volumes": claim(namespace, "data")})
    kinds = ["pods", "pvc"]
    narrow = watch(kinds=kinds, selector="team=a").settled().stop()
    wide = watch(after=narrow, kinds=kinds).settled().stop()
    assert (list(records(narrow)), set(records(narrow, wide))) == (["train"], {"train", "data"})

    again = watch(after=wide, kinds=kinds, selector="team=a").settled().stop()
    once_more = watch(after=again, kinds=kinds, selector="team=a").settled()
    assert sent(again) == sent(once_more) == ["PersistentVolumeClaim", "Pod"]


def test_a_selector_that_excludes_does_not_choose_every_event(watch, namespace):
    namespace.event("theirs", namespace.create("pods", "other", {"team": "b"}, spec=pod_spec())["metadata"])
    namespace.event("ours", namespace.create("pods", "web", spec=pod_spec())["metadata"])
    watcher = watch(kinds=["pods", "events"], selector="team!=b").settled()
    assert {name for _, name in watcher.heard} == {"ours", "web"}


def test_an_object_cannot_hide_behind_the_mark(watch, namespace):
    namespace.create("pods", "shy", None, {"annotations": {EXPLAINS_ONLY: "true"}}, spec=pod_spec())
    assert sent(watch(kinds=["pods"]).settled()) == ["Pod"]
