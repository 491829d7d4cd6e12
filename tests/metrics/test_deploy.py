"""The files in deploy/, and the compose stack as far as it can be checked without a Docker engine."""

import json
import re
import subprocess
from pathlib import Path

import pytest
import yaml

from deploy.grafana import generate
from statusflow.cli.commands.notify import DEFAULT_PORT as NOTIFY_PORT
from statusflow.cli.commands.serve import DEFAULT_PORT as SERVE_PORT
from statusflow.kafka.distribution import KAFKA_VERSION
from statusflow.worker.process import DEFAULT_PORT as WORKER_PORT
from tests.metrics.prometheus import DEPLOY, promtool
from tests.support.programs import ROOT, need, statusflow


def load(path):
    return yaml.safe_load((DEPLOY / path).read_text())


ALERTS = [rule for group in load("prometheus/alerts.yml")["groups"] for rule in group["rules"]]


@pytest.fixture(scope="module")
def services():
    done = subprocess.run([need("docker-compose"), "config", "--format", "json"], cwd=ROOT, capture_output=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)["services"]


def test_the_dashboards_are_what_the_generator_writes():
    stored = {path.name: path.read_text() for path in generate.FOLDER.iterdir()}
    assert stored == generate.files(), "run: .venv/bin/python -m deploy.grafana.generate"


@pytest.mark.parametrize("name", ["fleet.json", "pipeline.json"])
def test_the_panels_fill_the_grid_and_do_not_overlap(name):
    places = [panel["gridPos"] for panel in json.loads((generate.FOLDER / name).read_text())["panels"]]
    cells = [(at["y"] + y, at["x"] + x) for at in places for y in range(at["h"]) for x in range(at["w"])]
    assert sorted(cells) == [(y, x) for y in range(max(cells)[0] + 1) for x in range(24)]


@pytest.mark.process
def test_promtool_accepts_the_configuration_and_the_rules_pass_their_tests():
    promtool("check", "config", DEPLOY / "prometheus" / "prometheus.yml")
    assert f"{len(ALERTS)} rules found" in promtool("check", "rules", DEPLOY / "prometheus" / "alerts.yml")
    promtool("test", "rules", DEPLOY / "prometheus" / "alerts_test.yml")


def test_every_alert_fires_in_a_test_and_has_a_runbook_entry():
    names = [rule["alert"] for rule in ALERTS]
    checks = [check for test in load("prometheus/alerts_test.yml")["tests"] for check in test["alert_rule_test"]]
    assert {check["alertname"] for check in checks if check["exp_alerts"]} == set(names)
    assert re.findall(r"^### (\w+)", (ROOT / "docs/operate/runbook.md").read_text(), re.M) == names
    assert [rule["annotations"]["runbook"] for rule in ALERTS] == [
        f"docs/operate/runbook.md#{name.lower()}" for name in names
    ]


@pytest.mark.process
def test_ports_are_published_on_loopback_only(services):
    published = {
        (name, port["host_ip"], port["published"]) for name in services for port in services[name].get("ports", ())
    }
    ports = {"kafka": "9092", "serve": "8080", "prometheus": "9090", "grafana": "3000", "alertmanager": "9093"}
    assert published == {(name, "127.0.0.1", port) for name, port in ports.items()}


@pytest.mark.process
def test_the_commands_exist_with_these_flags(services):
    assert services["worker"]["deploy"]["replicas"] == 2
    for name in ("worker", "serve", "notify"):
        # Flags are parsed before --help takes effect, so an unknown one is still an error.
        statusflow(*services[name]["command"], "--help")
    assert statusflow(*services["serve"]["command"], "--no-such-flag", "--help", check=False).returncode == 2


@pytest.mark.process
def test_the_services_find_each_other(services):
    assert services["kafka"]["image"] == f"apache/kafka:{KAFKA_VERSION}"
    advertised = re.findall(r"://([^,]+)", services["kafka"]["environment"]["KAFKA_ADVERTISED_LISTENERS"])
    for name in ("worker", "serve", "notify"):
        assert advertised == [services[name]["environment"]["STATUSFLOW_BOOTSTRAP_SERVERS"], "127.0.0.1:9092"]

    workers, serve, notify = load("prometheus/prometheus.yml")["scrape_configs"]
    assert [(found["names"], found["port"]) for found in workers["dns_sd_configs"]] == [(["worker"], WORKER_PORT)]
    assert serve["static_configs"] == [{"targets": [f"serve:{SERVE_PORT}"]}]
    assert notify["static_configs"] == [{"targets": [f"notify:{NOTIFY_PORT}"]}]
    assert f"http://alertmanager:{services['alertmanager']['ports'][0]['target']}" in services["notify"]["command"]
    [source] = load("grafana/provisioning/datasources/prometheus.yml")["datasources"]
    assert source["url"] == f"http://prometheus:{services['prometheus']['ports'][0]['target']}"


@pytest.mark.process
def test_what_is_mounted_and_copied_exists(services):
    volumes = [volume for service in services.values() for volume in service.get("volumes", ())]
    mounts = {volume["target"]: Path(volume["source"]) for volume in volumes if volume["type"] == "bind"}
    [provider] = load("grafana/provisioning/dashboards/statusflow.yml")["providers"]
    home = Path(services["grafana"]["environment"]["GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH"])
    assert str(home.parent) == provider["options"]["path"]
    assert (mounts[str(home.parent)] / home.name).is_file()
    amtool = [need("amtool"), "check-config", mounts["/etc/alertmanager/alertmanager.yml"]]
    assert subprocess.run(amtool, capture_output=True).returncode == 0
    assert (mounts["/etc/prometheus"] / "prometheus.yml").is_file()
    assert (mounts["/etc/grafana/provisioning"] / "datasources").is_dir()

    copied = " ".join(re.findall(r"^COPY (?!--from)(.+) \S+$", (ROOT / "Dockerfile").read_text(), re.M)).split()
    assert copied == re.findall(r"^!(.+)", (ROOT / ".dockerignore").read_text(), re.M)
    assert [name for name in copied if not (ROOT / name).exists()] == []
