import re

import pytest
import typer

from deploy import generate
from statusflow import custom_rules, settings
from statusflow.cli.main import add_commands, app
from tests.deploy import manifests
from tests.support.programs import ROOT, need, wait_for


@pytest.fixture(scope="module")
def rendered(plane):
    return manifests.rendered(plane)


def of_kind(rendered, kind):
    return [manifest for manifest in rendered if manifest["kind"] == kind]


@pytest.mark.process
def test_nothing_has_drifted_from_its_source():
    derived = generate.chart_files() | generate.manifests(need("helm"))
    assert [path.name for path, text in derived.items() if path.read_text() != text] == [], "run ./dev manifests"


def test_the_selectors_are_those_of_release_0_1(rendered):
    """Kubernetes refuses to change one."""
    for deployment in of_kind(rendered, "Deployment"):
        component = deployment["metadata"]["name"].removeprefix("statusflow-")
        released = {"app.kubernetes.io/component": component, "app.kubernetes.io/name": "statusflow"}
        assert deployment["spec"]["selector"] == {"matchLabels": released}


def test_the_role_reads_the_known_kinds_and_no_more(rendered):
    registry = custom_rules.load([]).registry
    (cluster_role,) = of_kind(rendered, "ClusterRole")
    verbs = {
        (group, name): rule["verbs"]
        for rule in cluster_role["rules"]
        for group in rule["apiGroups"]
        for name in rule["resources"]
    }
    granted = {resource for resource in verbs if verbs[resource] == ["list", "watch"]}
    assert granted == {(kind[0], registry.kind(kind).resource_name) for kind in registry.watched}
    assert granted >= {("", "events"), ("", "namespaces"), ("", "nodes"), ("networking.k8s.io", "ingresses")}
    assert not {"secrets", "*"} & {name for _, name in granted}
    assert {resource: verbs[resource] for resource in verbs.keys() - granted} == {
        ("", "pods/log"): ["get"],
        ("", "persistentvolumes"): ["list"],
        ("", "resourcequotas"): ["list"],
        ("kueue.x-k8s.io", "localqueues"): ["get"],
        ("visibility.kueue.x-k8s.io", "localqueues/pendingworkloads"): ["get"],
    }


def test_the_commands_take_their_arguments_and_settings(rendered):
    for deployment in of_kind(rendered, "Deployment"):
        (container,) = deployment["spec"]["template"]["spec"]["containers"]
        name, *arguments = container["args"]
        add_commands(name)
        parsed = typer.main.get_command(app).commands[name].make_context(name, arguments).params
        assert (parsed["host"], int(parsed["port"])) == ("", container["ports"][0]["containerPort"])
    (config,) = of_kind(rendered, "ConfigMap")
    settings.load(**{name.removeprefix("STATUSFLOW_").lower(): value for name, value in config["data"].items()})


def test_each_service_and_probe_reaches_its_container(rendered):
    services = {service["metadata"]["name"]: service["spec"] for service in of_kind(rendered, "Service")}
    assert set(services) == {"statusflow-collector", "statusflow-worker", "statusflow-serve"}
    for deployment in of_kind(rendered, "Deployment"):
        service, template = services[deployment["metadata"]["name"]], deployment["spec"]["template"]
        (container,) = template["spec"]["containers"]
        probed = {container[f"{probe}Probe"]["httpGet"]["port"] for probe in ("startup", "liveness", "readiness")}
        assert service["selector"] == template["metadata"]["labels"]
        assert probed == {service["ports"][0]["targetPort"]} == {container["ports"][0]["name"]}
        assert set(container["resources"]) == {"requests", "limits"}


def test_the_status_page_needs_the_secret_that_the_docs_create(rendered):
    (serve,) = [found for found in of_kind(rendered, "Deployment") if found["metadata"]["name"] == "statusflow-serve"]
    (container,) = serve["spec"]["template"]["spec"]["containers"]
    name, key = re.search(
        r"secret generic (\S+) --from-literal=(\w+)", (ROOT / "docs/operate/deploy.md").read_text()
    ).groups()
    assert container["env"] == [{"name": "STATUSFLOW_TOKEN", "valueFrom": {"secretKeyRef": {"name": name, "key": key}}}]
    assert "--allow-unauthenticated" not in container["args"]


def test_the_pods_pass_the_restricted_profile_and_are_scheduled(plane):
    manifests.collector_token(plane)

    def scheduled():
        pods = [pod for pod in plane.get("/api/v1/namespaces/statusflow/pods")["items"] if pod["spec"].get("nodeName")]
        return len(pods) == 4 and pods

    pods = wait_for(scheduled, "four Pods")
    with_token = [pod for pod in pods if any("projected" in volume for volume in pod["spec"]["volumes"])]
    assert [pod["spec"]["serviceAccountName"] for pod in with_token] == ["statusflow-collector"]
    assert {pod["spec"]["securityContext"]["runAsUser"] for pod in pods} == {10001}
