import pytest
import typer

from statusflow import rules, settings
from statusflow.cli.main import app
from statusflow.resolvers.catalog import KNOWN_KINDS
from tests.kubernetes import manifests
from tests.support.programs import wait_for


@pytest.fixture(scope="module")
def rendered(plane):
    return manifests.rendered(plane)


def of_kind(rendered, kind):
    return [manifest for manifest in rendered if manifest["kind"] == kind]


def test_the_role_reads_the_known_kinds_and_no_more(rendered):
    judged = {*KNOWN_KINDS, *rules.load([]).catalog.shipped}
    (role,) = of_kind(rendered, "ClusterRole")
    granted = {(group, name) for rule in role["rules"] for group in rule["apiGroups"] for name in rule["resources"]}
    assert granted == {(group, kind.lower() + ("es" if kind.endswith("s") else "s")) for group, kind in judged}
    assert {verb for rule in role["rules"] for verb in rule["verbs"]} == {"list", "watch"}


def test_the_commands_take_their_arguments_and_settings(rendered):
    for deployment in of_kind(rendered, "Deployment"):
        (container,) = deployment["spec"]["template"]["spec"]["containers"]
        name, *arguments = container["args"]
        parsed = typer.main.get_command(app).commands[name].make_context(name, arguments).params
        assert (parsed["host"], int(parsed["port"])) == ("0.0.0.0", container["ports"][0]["containerPort"])
    (config,) = of_kind(rendered, "ConfigMap")
    settings.load(**{name.removeprefix("STATUSFLOW_").lower(): value for name, value in config["data"].items()})


def test_the_pods_pass_the_restricted_profile_and_are_scheduled(plane):
    manifests.collector_token(plane)

    def scheduled():
        pods = [pod for pod in plane.get("/api/v1/namespaces/statusflow/pods")["items"] if pod["spec"].get("nodeName")]
        return len(pods) == 3 and pods

    pods = wait_for(scheduled, "three Pods")
    with_token = [pod for pod in pods if any("projected" in volume for volume in pod["spec"]["volumes"])]
    assert [pod["spec"]["serviceAccountName"] for pod in with_token] == ["statusflow-collector"]
    assert {pod["spec"]["securityContext"]["runAsUser"] for pod in pods} == {10001}
