"""A name stands for one real cluster. There are two real control planes here."""

import asyncio
import base64
import json
import re

import pytest

from statusflow import settings
from statusflow.collector.kubernetes.auth import credentials
from statusflow.collector.kubernetes.discovery.selection import KindSelection
from statusflow.collector.kubernetes.inventory.announced import Inventory, decode_stub
from statusflow.collector.kubernetes.inventory.claims import ClaimsInMemory, KubernetesGuard, NameClaim, OtherCluster
from statusflow.collector.kubernetes.inventory.identity import IdentifiedApi, Identity
from statusflow.collector.kubernetes.inventory.topic import InventoryTopic
from statusflow.engine.route.intake import Rules
from statusflow.errors import StatusflowError
from tests.support.cluster.control_plane import ControlPlane
from tests.support.cluster.namespace import Namespace
from tests.support.programs import DATA, http_get, wait_for


@pytest.fixture(scope="module")
def other_plane(tmp_path_factory, plane):
    with ControlPlane(tmp_path_factory.mktemp("other"), token=plane.token).running() as made:
        yield made


@pytest.fixture
def twin(other_plane, namespace):
    """The test's namespace in the other cluster. Each has a CronJob."""
    made = Namespace(other_plane, namespace.name)
    namespace.cron_job("first"), made.cron_job("second")
    return made


class Kept:
    """Claims that outlast a watcher."""

    def __init__(self):
        held = ClaimsInMemory()
        self.get, self.offer = held.get, held.offer


def narrow(namespace, path, **cluster):
    """A kubeconfig whose role may not read kube-system. `cluster` changes its entry for the server."""
    config = json.loads(
        namespace.plane.write_kubeconfig(path, {"token": namespace.account(path.name, "cronjobs")}).read_text()
    )
    config["clusters"][0]["cluster"] |= {name.replace("_", "-"): str(value) for name, value in cluster.items()}
    path.write_text(json.dumps(config))
    return path


def refusal(watcher):
    with pytest.raises(StatusflowError, match="the name default stands for") as raised:
        watcher.wait_until(lambda: watcher.heard)
    assert watcher.heard == []
    return str(raised.value)


def code_in(text):
    return re.search(r"--replace-cluster (\w+)", text)[1]


def sent(pipeline):
    events = [event for event in pipeline.messages("events") if event["type"] != "BOOKMARK"]
    return sorted((event["type"], event["object"]["metadata"]["name"]) for event in events)


def test_a_second_cluster_is_refused_until_it_is_said_to_replace_the_first(pipeline, namespace, twin):
    def flags(place):
        return "--kubeconfig", place.plane.kubeconfig, "-n", place.name, "--kind", "cj"

    def problems(place):
        done = pipeline.run("doctor", "--only", "kafka", "-o", "json", *flags(place), check=False)
        findings = map(json.loads, done.stdout.splitlines())
        return [one["remedy"] for one in findings if one["result"] == "problem" and "stands for" in one["text"]]

    first = pipeline.start("collect", "--port", 0, *flags(namespace))
    first.wait_until_ready().wait_until(lambda: sent(pipeline), "its list")
    second = pipeline.start("collect", "--port", 0, *flags(twin))
    wait_for(lambda: not second.alive or len(sent(pipeline)) > 1)
    assert (sent(pipeline), second.popen.returncode) == ([("ADDED", "first")], 1)
    assert ("--cluster" in second.stderr, "Traceback" in second.stderr) == (True, False)
    assert (problems(namespace), list(map(code_in, problems(twin)))) == ([], [code_in(second.stderr)])

    third = pipeline.start("collect", "--port", 0, *flags(twin), "--replace-cluster", code_in(second.stderr))
    third.wait_until(lambda: len(sent(pipeline)) == 3, "its list")
    assert sent(pipeline) == [("ADDED", "first"), ("ADDED", "second"), ("DELETED", "first")]
    assert (first.popen.wait(60), "the name default stands for" in first.stderr) == (1, True)


def test_a_code_works_once_and_for_one_cluster(watch, namespace, twin, plane, other_plane):
    claims = Kept()

    def start(plane, *codes):
        return watch(kubeconfig=plane.kubeconfig, claims=claims, replace_cluster=list(codes))

    start(plane).hears("ADDED", "first").stop()
    there = code_in(refusal(start(other_plane)))
    for _restart in range(2):
        start(other_plane, there).hears("ADDED", "second").stop()
    back = code_in(refusal(start(plane, there)))
    start(plane, back).hears("ADDED", "first").stop()
    refusal(start(other_plane, there, back))


def test_of_two_that_both_find_the_name_free_one_wins(pipeline, plane, other_plane):
    async def claim(plane, topic):
        loaded = settings.load(kubeconfig=plane.kubeconfig)
        api = IdentifiedApi(credentials.targets(loaded)[0])
        guard = KubernetesGuard("default", api, KindSelection(loaded, Rules()), Inventory(), ())
        guard.claims = topic
        try:
            await guard.confirm()
        finally:
            await api.close()

    async def race():
        async with InventoryTopic.open(pipeline.settings()) as one, InventoryTopic.open(pipeline.settings()) as two:
            outcomes = await asyncio.gather(claim(plane, one), claim(other_plane, two), return_exceptions=True)
            assert one.get("default") == two.get("default")
            return {type(outcome) for outcome in outcomes}

    pipeline.create("inventory", 3, cleanup_policy="compact")
    assert asyncio.run(race()) == {type(None), OtherCluster}
    assert len(pipeline.records("inventory")) == 2


@pytest.mark.parametrize("first", ["wide", "narrow"])
def test_other_roles_and_urls_of_one_cluster_share_its_name(watch, namespace, twin, tmp_path, first):
    other_url = f"https://localhost:{namespace.plane.port}"
    kubeconfigs = {
        "wide": namespace.plane.kubeconfig,
        "narrow": narrow(namespace, tmp_path / "narrow"),
        "elsewhere": narrow(namespace, tmp_path / "elsewhere", server=other_url, tls_server_name="127.0.0.1"),
    }
    claims = Kept()
    for kubeconfig in (kubeconfigs.pop(first), *kubeconfigs.values()):
        watch(kubeconfig=kubeconfig, claims=claims).hears("ADDED", "first").stop()
    uid = namespace.plane.get("/api/v1/namespaces/kube-system")["metadata"]["uid"]
    assert claims.get("default").identity.uid == uid

    # From inside a Pod, two clusters have the same URL.
    held = claims.get("default")
    identity = held.identity.joined(Identity(servers=frozenset([twin.plane.server])))
    asyncio.run(claims.offer(NameClaim("default", held.revision + 1, identity)))
    refusal(watch(kubeconfig=narrow(twin, tmp_path / "same-url"), claims=claims))


def test_a_role_that_may_only_get_kube_system_tells_the_uid(watch, namespace, plane, tmp_path):
    kubeconfig = narrow(namespace, tmp_path / "reader")
    rule = {"apiGroups": [""], "resources": ["namespaces"], "resourceNames": ["kube-system"], "verbs": ["get"]}
    namespace.grant_everywhere("reader", rule)
    uid = plane.get("/api/v1/namespaces/kube-system")["metadata"]["uid"]
    watch(kubeconfig=kubeconfig, claims=(claims := Kept())).settled()
    assert claims.get("default").identity.uid == uid


def test_a_ca_inside_the_kubeconfig_identifies_the_cluster_as_its_file_does(plane, tmp_path):
    """Most kubeconfigs hold the CA itself, as those of kind, kubeadm, EKS and GKE do."""
    config = json.loads(plane.kubeconfig.read_text())
    cluster = config["clusters"][0]["cluster"]
    del cluster["certificate-authority"]
    cluster["certificate-authority-data"] = base64.b64encode(plane.certificate.read_bytes()).decode()
    (inline := tmp_path / "inline").write_text(json.dumps(config))

    async def identify(kubeconfig):
        api = IdentifiedApi(credentials.targets(settings.load(kubeconfig=kubeconfig))[0])
        try:
            return await api.identify()
        finally:
            await api.close()

    found = asyncio.run(identify(inline))
    assert found.authorities
    assert found == asyncio.run(identify(plane.kubeconfig))


def test_without_the_uid_known_objects_outweigh_the_ca(watch, namespace, twin, plane, relay, tmp_path):
    claims = Kept()
    earlier = watch(kubeconfig=narrow(namespace, tmp_path / "own"), claims=claims).hears("ADDED", "first").stop()

    (bundle := tmp_path / "bundle").write_text(plane.certificate.read_text() + twin.plane.certificate.read_text())
    shared_ca = narrow(twin, tmp_path / "shared-ca", certificate_authority=bundle)
    refusal(watch(kubeconfig=shared_ca, claims=claims, after=earlier))
    proxied = narrow(namespace, tmp_path / "proxied", server=relay.url)
    watch(kubeconfig=proxied, claims=claims, after=earlier).hears("MODIFIED", "first")


def test_a_cluster_that_is_swapped_behind_the_url_sends_nothing(watch, twin, relay):
    watcher = watch().hears("ADDED", "first").settled()
    watcher.events.clear()
    relay.lead_to(twin.plane)
    twin.cron_job("later")
    assert "Start again" in refusal(watcher)


def test_a_watch_notices_the_swap_before_discovery_does(watch, twin, relay):
    watcher = watch(tuning={"discovery_interval": 600}).hears("ADDED", "first").settled()
    relay.lead_to(twin.plane)
    twin.cron_job("later")
    watcher.wait_until(lambda: watcher.errors("OtherCluster") > 1 or len(watcher.heard) > 1)
    assert watcher.heard == [("ADDED", "first")]


@pytest.mark.parametrize("witness", ["kube-system", "an object"])
def test_an_inventory_without_a_claim_is_told_by_its_stubs(watch, namespace, twin, witness):
    scope = {"kinds": ["namespaces"], "namespaces": []} if witness == "kube-system" else {}
    earlier = watch(**scope).settled().stop()
    assert "--replace-cluster" in refusal(watch(kubeconfig=twin.plane.kubeconfig, after=earlier, claims=Kept()))
    assert watch(after=earlier, claims=Kept()).settled().heard[0][1] == "first"


def test_a_cluster_that_answers_late_is_checked_then_and_stops_no_other(pipeline, namespace, twin, relay, tmp_path):
    plane = namespace.plane
    flags = "collect", "--port", 0, "-n", namespace.name, "--kind", "cj"
    earlier = pipeline.start(*flags, "--kubeconfig", twin.plane.kubeconfig, "--cluster", "late").wait_until_ready()
    assert earlier.stop() == 0

    relay.cut()
    kubeconfig = plane.write_kubeconfig(tmp_path / "both", prompt=plane.server, late=relay.url)
    process = pipeline.start(*flags, "--kubeconfig", kubeconfig, "--context", "prompt,late")
    process.wait_until(lambda: ("ADDED", "first") in sent(pipeline), "the cluster that works")
    relay.mend()
    process.wait_until(lambda: "the name late stands for" in http_get(f"{process.url}/readyz")[1], "the refusal")
    namespace.cron_job("third")
    process.wait_until(lambda: ("ADDED", "third") in sent(pipeline), "the cluster that works")
    assert sent(pipeline) == [("ADDED", "first"), ("ADDED", "second"), ("ADDED", "third")]


def test_a_stored_claim_is_read_and_is_a_stub_of_no_cluster(pipeline):
    async def read():
        async with InventoryTopic.open(pipeline.settings()) as topic:
            await topic.restore(inventory := Inventory(), ["default"])
            return topic.get("default"), len(inventory)

    stored = (DATA / "formats" / "claim-1.json").read_bytes()
    pipeline.create("inventory", cleanup_policy="compact")
    pipeline.produce([stored], "inventory", key="/claims/1")
    identity = Identity(
        "5d1c0e52-7a40-4c0b-9a53-0b6a4f6e2c11", frozenset(["9f2c"]), frozenset(["https://10.96.0.1:443"])
    )
    assert asyncio.run(read()) == (NameClaim("default", 1, identity), 0)
    assert decode_stub(stored).cluster == ""
