import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
import yaml

from tests.deploy.chart import CHART, Release, helm, initialize, moved_into
from tests.history.postgresql import PostgreSQL
from tests.metrics.prometheus import promtool
from tests.notify.stand_ins import SECRET, StandIns
from tests.support.cluster.namespace import Namespace
from tests.support.programs import wait_for
from tests.web.scrapes import by, scrape
from tests.web.site import Client

pytestmark = pytest.mark.process

PIPELINE = {"mode": "pipeline", "settings": {"bootstrap_servers": "kafka:9092"}}
MONITORED = {"serviceMonitor": True, "prometheusRule": True, "labels": {"release": "prometheus"}}
NOTIFYING = {"notify": {"enabled": True}}
RULE = "healthCheckExprs:\n- {apiVersion: chart.example.org/v1, kind: Index, failed: 'true', current: 'false'}\n"


def with_state(**volume):
    return {"notify": {"enabled": True, "persistence": volume}, "settings": {"alertmanagers": ["http://alerts"]}}


@pytest.fixture
def release(namespace, pipeline):
    made = Release(namespace, pipeline)
    yield made
    helm("uninstall", namespace.name, "-n", namespace.name, "--ignore-not-found", plane=namespace.plane)


@pytest.fixture
def receiver():
    with closing(StandIns()) as started:
        yield started


@pytest.fixture
def broken(plane):
    """Another namespace, in which a Deployment cannot pull its image."""
    watched = Namespace(plane)
    watched.deployment("web")
    watched.set_pod(watched.pods_of("web")[0]["name"], "ErrImagePull")
    return watched


def notifying(release, receiver, **settings):
    """Values with a webhook whose secret comes from a file."""
    release.namespace.create("secrets", "hook", stringData={"secret": SECRET})
    hook = {
        "type": "webhook",
        "url": receiver.values("webhook")["url"],
        "secret_file": "/etc/statusflow/secrets/hook/secret",
    }
    told = {"hold": 0, "receivers": {"hook": hook}, "routes": [{"to": ["hook"], "match": {"kind": ["Deployment"]}}]}
    return {"notify": {"enabled": True}, "secretFiles": ["hook"], "settings": told | settings}


def asking(release, serve):
    token = release.secret(f"{release.name}-serve")["token"]
    client = Client(serve.wait_until_ready().url)
    client.get("/api/v1/roots", expect=401)
    return lambda route, **query: client.get(f"/api/v1/{route}", headers={"Authorization": f"Bearer {token}"}, **query)


@pytest.mark.parametrize("mode", [{}, PIPELINE])
def test_it_lints_and_prometheus_takes_its_alerts(mode, tmp_path):
    values = mode | {"monitoring": MONITORED | {"dashboards": True}}
    helm("lint", "--strict", CHART, values=values)

    rendered = helm("template", CHART, "--set", "monitoring.prometheusRule=true", values=values).stdout
    [rules] = (one["spec"] for one in yaml.safe_load_all(rendered) if one["kind"] == "PrometheusRule")
    (tmp_path / "rules.yml").write_text(json.dumps(rules))
    promtool("check", "rules", tmp_path / "rules.yml")
    assert ("StatusflowNoWorkers" in str(rules)) == bool(mode)


@pytest.mark.parametrize(
    ("values", "secret"),
    [
        ({}, "statusflow-serve"),
        ({"serve": {"tokenSecret": "ours"}}, "ours"),
        ({"monitoring": MONITORED | {"sendToken": False}}, None),
        (PIPELINE | {"serve": {"enabled": False}}, None),
    ],
)
def test_the_service_monitor_sends_the_token_to_serve_alone(values, secret):
    rendered = helm("template", "statusflow", CHART, values={"monitoring": MONITORED} | values).stdout
    [monitor] = (one["spec"] for one in yaml.safe_load_all(rendered) if one["kind"] == "ServiceMonitor")
    sent = {endpoint["port"]: endpoint.get("authorization") for endpoint in monitor["endpoints"]}
    assert sent == {"metrics": None, "http": secret and {"credentials": {"name": secret, "key": "token"}}}


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ({"wroker": {}}, "wroker"),
        ({"settings": {"stuck_afetr": "5m"}}, "stuck_afetr"),
        ({"settings": {"sasl_password": "hunter2"}}, "STATUSFLOW_SASL_PASSWORD in env"),
        ({"settings": {"stuck_after": "banana"}}, "stuck_after"),
        ({"settings": {"sasl_mechanism": "SCRAM-SHA512"}}, "sasl_mechanism"),
        ({"settings": {"ssl_ca_file": "/etc/statusflow/secrets/kafka/ca"}}, "add kafka to secretFiles"),
        ({"serve": {"access": {"tokens": {"nlp": {"token": "hunter2", "namespace": "nlp"}}}}}, "token"),
        ({"serve": {"access": {"proxy": {"secret_file": "/etc/statusflow/secrets/sso/a"}}}}, "add sso to secretFiles"),
        ({"image": {"repository": "registry.example.com:5000/statusflow:1"}}, "image.tag"),
        (
            {"settings": {"receivers": {"chat": {"type": "slack", "url": "https://chat"}}}, **NOTIFYING},
            "holds a secret",
        ),
        ({"settings": {"alertmanagers": ["http://me:hunter2@alerts"]}, **NOTIFYING}, "holds a password"),
        ({"mode": "pipeline"}, "set settings.bootstrap_servers"),
        ({"settings": PIPELINE["settings"]}, "set mode to pipeline"),
        ({"notify": {"enabled": True}}, "notify has no receiver"),
        (with_state(existingClaim="ours") | {"persistence": {"enabled": True, "existingClaim": "ours"}}, "to share"),
        ({"serve": {"replicas": 2}}, "needs mode pipeline"),
        ({"rbac": {"extraRules": [{"apiGroups": ["*"], "resources": ["*"]}]}}, "would allow Secrets"),
        ({"rbac": {"logs": False}, "settings": {"logs": "line"}}, "rbac.logs is false"),
        ({"settings": {"watch_secret_metadata": "false"}}, "watch_secret_metadata"),
        ({"serviceAccount": {"name": "ours", "annotations": {"a": "b"}}}, "on it yourself"),
    ],
)
def test_values_that_cannot_work_are_refused(values, cause):
    done = helm("template", CHART, values=values, check=False)
    assert (done.returncode, cause in done.stderr) == (1, True), done.stderr


@pytest.mark.parametrize(
    ("values", "rights", "setting"),
    [
        ({"settings": {"logs": "line"}}, {"pods/log", "configmaps"}, 'logs = "line"'),
        ({"rbac": {"logs": False, "configMaps": False}}, set(), 'logs = "off"'),
        ({"settings": {"logs": False}}, {"configmaps"}, 'logs = "off"'),
        ({"settings": {"watch_secret_metadata": True}}, {"pods/log", "configmaps", "secrets"}, "metadata = true"),
    ],
)
def test_the_private_rights_follow_their_values(values, rights, setting):
    rendered = {one["kind"]: one for one in yaml.safe_load_all(helm("template", CHART, values=values).stdout)}

    granted = {name for rule in rendered["ClusterRole"]["rules"] for name in rule["resources"]}
    assert granted & {"pods/log", "configmaps", "secrets"} == rights
    assert setting in rendered["ConfigMap"]["data"]["statusflow.toml"]


@pytest.mark.parametrize("values", [{"settings": {}}, PIPELINE])
def test_reading_cloudpods_needs_no_rights_in_the_cluster(values):
    values = values | {"settings": values["settings"] | {"cloudpods": True}}
    rendered = list(yaml.safe_load_all(helm("template", CHART, values=values).stdout))

    assert not [one["kind"] for one in rendered if "Role" in one["kind"] or one["kind"] == "ServiceAccount"]
    pods = [one["spec"]["template"]["spec"] for one in rendered if one["kind"] == "Deployment"]
    assert {pod.get("automountServiceAccountToken") for pod in pods} == {False}
    assert "cloudpods = true" in str(rendered)


def serving(values):
    """The spec of serve's Pod, its --state, and the size and class of each claim that the chart makes."""
    rendered = list(yaml.safe_load_all(helm("template", "statusflow", CHART, values=values).stdout))
    [pod] = (one["spec"]["template"]["spec"] for one in rendered if one["kind"] == "Deployment")
    claims = {one["metadata"]["name"]: one["spec"] for one in rendered if one["kind"] == "PersistentVolumeClaim"}
    made = {
        name: (one["resources"]["requests"]["storage"], one.get("storageClassName")) for name, one in claims.items()
    }
    arguments = pod["containers"][0]["args"]
    return pod, arguments[arguments.index("--state") + 1], made


OWN, HISTORY = "statusflow-notify", {"persistence": {"enabled": True, "storageClass": "fast"}}


@pytest.mark.parametrize(
    ("values", "claim", "made"),
    [
        (with_state(), OWN, {OWN: ("1Gi", None)}),
        # As `helm upgrade --reuse-values` has it, from a chart without these values.
        (with_state() | {"notify": {"enabled": True, "persistence": None}}, OWN, {OWN: ("1Gi", None)}),
        (with_state() | HISTORY, OWN, {OWN: ("1Gi", "fast"), "statusflow": ("10Gi", "fast")}),
        (with_state(size="2Gi", storageClass="slow"), OWN, {OWN: ("2Gi", "slow")}),
        (with_state(existingClaim="ours"), "ours", {}),
        (with_state(enabled=False) | HISTORY, "statusflow", {"statusflow": ("10Gi", "fast")}),
        (with_state(enabled=False), None, {}),
    ],
)
def test_what_was_told_is_on_a_claim_of_its_own_unless_that_is_turned_off(values, claim, made):
    pod, state, claims = serving(values)

    mounts = {mount["mountPath"]: mount["name"] for mount in pod["containers"][0]["volumeMounts"]}
    [volume] = (one for one in pod["volumes"] if one["name"] == mounts[str(Path(state).parent)])
    assert (volume.get("persistentVolumeClaim", {}).get("claimName"), claims) == (claim, made)


def test_an_upgrade_copies_what_was_told_from_the_shared_claim_once(tmp_path):
    pod, state, _ = serving(with_state() | HISTORY)
    (shared := tmp_path / "var/lib/statusflow").mkdir(parents=True)
    with closing(sqlite3.connect(tmp_path / "notify.db", isolation_level=None)) as old:
        old.executescript("CREATE TABLE told (key); INSERT INTO told VALUES ('open'); PRAGMA cache_size = 1")
        # The old Pod is killed in the middle of a write.
        old.executescript("BEGIN; DELETE FROM told; INSERT INTO told VALUES (zeroblob(1000000))")
        for name in ("notify.db", "notify.db-journal"):
            shutil.copy(tmp_path / name, shared)

    for expected in ("open", "closed"):
        initialize(pod, tmp_path)
        with closing(sqlite3.connect(moved_into(tmp_path, state), isolation_level=None)) as new:
            assert new.execute("SELECT key FROM told").fetchall() == [(expected,)]
            new.execute("UPDATE told SET key = 'closed'")


IDS = dict.fromkeys(("runAsUser", "runAsGroup", "fsGroup"), 10001)
OPENSHIFT = ["--api-versions", "security.openshift.io/v1"]


@pytest.mark.parametrize("is_subchart", [False, True])
@pytest.mark.parametrize(
    ("cluster", "values", "ids"),
    [
        ([], {}, IDS),
        ([], {"openShift": True}, {}),
        (OPENSHIFT, {}, {}),
        (OPENSHIFT, {"podSecurityContext": dict.fromkeys(IDS)}, {}),
        (OPENSHIFT, {"podSecurityContext": {"runAsUser": 1000680000}}, {"runAsUser": 1000680000}),
        (OPENSHIFT, {"openShift": False}, IDS),
    ],
)
def test_openshift_assigns_the_ids(tmp_path, is_subchart, cluster, values, ids):
    if is_subchart:
        shutil.copytree(CHART, tmp_path / "charts" / "statusflow")
        (tmp_path / "Chart.yaml").write_text(json.dumps({"apiVersion": "v2", "name": "parent", "version": "1.0.0"}))
        (tmp_path / "values.yaml").write_text(json.dumps({"statusflow": values}))
    done = helm("template", tmp_path, *cluster) if is_subchart else helm("template", CHART, *cluster, values=values)

    [pod] = (one["spec"]["template"] for one in yaml.safe_load_all(done.stdout) if one["kind"] == "Deployment")
    assert pod["spec"]["securityContext"] == {"runAsNonRoot": True, "seccompProfile": {"type": "RuntimeDefault"}} | ids


def test_an_existing_account_serves_all_and_only_the_collector_gets_its_token(release, pipeline):
    release.namespace.create("serviceaccounts", "ours", automountServiceAccountToken=False)
    release.install(PIPELINE | {"serviceAccount": {"name": "ours"}})

    components = ("collector", "worker", "serve")
    assert {release.pod(name)["spec"]["serviceAccountName"] for name in components} == {"ours"}
    assert {one["metadata"]["name"] for one in release.namespace.list("serviceaccounts")} - {"default"} == {"ours"}
    variables = {name: release.command(name)[1] for name in components}
    assert [name for name in components if "KUBECONFIG" in variables[name]] == ["collector"]
    assert "logged in" in pipeline.run("doctor", "--only", "clusters", env=variables["collector"]).stdout


def test_the_defaults_run_without_kafka_and_an_upgrade_keeps_the_token(release, broken, receiver):
    assert "port-forward" in release.install()
    ask = asking(release, serve := release.start("serve"))
    assert [root["health"] for root in ask("roots", namespace=broken.name, kind="deploy")["items"]] == ["Degraded"]
    # As a Prometheus that goes by the Pod's annotations asks: without the token.
    scraped = scrape(Client(serve.url))
    assert (by(scraped, "workloads", "health")["Degraded"] >= 1, broken.name in scraped) == (True, False)
    assert {"Namespace", "APIService"} <= by(scraped, "tops", "kind").keys() - by(scraped, "workloads", "kind").keys()

    token = release.secret(f"{release.name}-serve")
    release.install({"podLabels": {"team": "platform"}})
    assert release.secret(f"{release.name}-serve") == token


def test_a_token_of_the_access_values_sees_only_its_namespace(release, broken):
    release.namespace.create("secrets", "access", stringData={"team": (token := "0123456789abcdef")})
    entry = {"token_file": "/etc/statusflow/secrets/access/team", "namespace": [broken.name]}
    release.install({"secretFiles": ["access"], "serve": {"access": {"tokens": {"team": entry}}}})
    ask = asking(release, serve := release.start("serve"))
    own = Client(serve.url).get("/api/v1/summary", headers={"Authorization": f"Bearer {token}"})
    assert own["namespaces"] == [broken.name] != ask("summary")["namespaces"]
    assert token not in serve.stderr


def test_direct_with_a_volume_a_receiver_and_one_namespace(release, broken, receiver, pipeline):
    release.install(notifying(release, receiver, namespaces=[broken.name]) | {"persistence": {"enabled": True}})
    ask = asking(release, release.start("serve"))

    wait_for(lambda: receiver.taken["webhook"] and ask("history")["items"], "a notification and the history")
    volumes = pipeline.folder / "serve/var/lib"
    files = {str(file.relative_to(volumes)) for file in volumes.glob("*/*.db")}
    assert files == {"statusflow/history.db", "statusflow-notify/notify.db"}
    _, env = release.command("serve")
    assert pipeline.run("doctor", "--direct", env=env).returncode == 0
    beyond = pipeline.run("doctor", "--direct", "-n", "default", env=env, check=False)
    assert (beyond.returncode, "rbac.extraRules" in beyond.stdout) == (1, True)


def test_the_whole_pipeline(cel, release, broken, receiver, pipeline, plane):
    for kind in ("ServiceMonitor", "PrometheusRule"):
        plane.install("monitoring.coreos.com", kind)
    plane.install("chart.example.org", "Index")
    index = {"apiVersion": "chart.example.org/v1", "kind": "Index", "metadata": {"name": "docs"}, "status": {}}
    plane.create(f"/apis/chart.example.org/v1/namespaces/{broken.name}/indexs", index)
    release.namespace.create("configmaps", "rules", data={"index.yaml": RULE})
    kafka = {"bootstrap_servers": [pipeline.bootstrap_servers], "prefix": pipeline.prefix, "partitions": 2}

    with closing(PostgreSQL()) as postgresql:
        release.namespace.create("secrets", "database", stringData={"url": postgresql.start().new_database()})
        values = {
            "mode": "pipeline",
            "rules": {"configMap": "rules"},
            "rbac": {"extraRules": [{"apiGroups": ["chart.example.org"], "resources": ["indexs"]}]},
            "history": {"postgresqlSecret": "database"},
            "monitoring": MONITORED | {"dashboards": True},
            "serviceAccount": {"annotations": {"example.org/role": "kafka"}},
        }
        release.install(values | notifying(release, receiver, **kafka, cluster="prod", namespaces=[broken.name]))
        release.start("worker").wait_until_ready()
        collector, _, serve = map(release.start, ("collector", "notify", "serve"))
        ask = asking(release, serve)

        wait_for(lambda: receiver.taken["webhook"], "a notification")
        [ruled] = wait_for(lambda: ask("history", kind="index", cluster="prod")["items"], "the history")
        assert (ruled["event"]["data"]["health"], ask("freshness")["history"]["lasting"]) == ("Degraded", True)
        _, env = release.command("collector")
        wait_for(lambda: pipeline.run("doctor", env=env, check=False).returncode == 0, "doctor to be content")

        # What the deleted topic held unread is made up for by a fresh list.
        pipeline.recreate("events", 1)
        collector.wait_until(lambda: any("docs" in str(event) for event in pipeline.messages("events")), "a new list")
        pipeline.close()
    assert [name for name in ("worker", "notify", "serve") if "KUBECONFIG" in release.command(name)[1]] == []
