"""Every process, scraped by a real Prometheus, and asked what Grafana would ask."""

import json
import re
import time
from collections import Counter

import pytest
import yaml

from statusflow.model.times import format_time
from tests.metrics import lost_node
from tests.metrics.prometheus import DEPLOY, TOKEN, promtool
from tests.support.cluster.control_plane import ControlPlane
from tests.support.cluster.namespace import Namespace, pod_spec
from tests.support.objects import deployment, pod
from tests.support.programs import ROOT, http_get, wait_for

WORKER = (
    *("--partitions", 4, "--session-timeout", 6, "--tick-interval", "200ms", "--metrics-interval", "500ms"),
    *("--stuck-after", "1s"),
)
DASHBOARDS = [json.loads(path.read_text()) for path in sorted((DEPLOY / "grafana" / "dashboards").iterdir())]
ALERTS = yaml.safe_load((DEPLOY / "prometheus" / "alerts.yml").read_text())
ABOUT_THE_KILLED = {
    f"Statusflow{name}" for name in ("TargetDown", "InputRejected", "ChangesLate", "CollectorErrors", "NotifyInactive")
}
"""These alerts are right to remember the processes that the test has killed."""
MENUS = {"cluster": ["eu", "lab", "us"], "kind": ["CronJob", "DaemonSet", "Deployment", "Node", "Pod"]}
GPUS = {"limits": {"nvidia.com/gpu": 4}}
OF_WORKERS = '{direct_id=""}'
QUERIES = [
    (f"{dashboard['title']}, {panel['title']}", target)
    for dashboard in DASHBOARDS
    for panel in dashboard["panels"]
    for target in panel.get("targets", ())
]


@pytest.fixture
def lab(tmp_path):
    """A namespace of a real API server."""
    (tmp_path / "kubernetes").mkdir()
    with ControlPlane(tmp_path / "kubernetes").running() as plane:
        namespace = Namespace(plane)
        namespace.cron_job("nightly")
        yield namespace


@pytest.fixture
def collector(pipeline, lab, tmp_path):
    """It has events and errors to count, and topics of its own, to leave the sums alone."""
    kubeconfig = lab.plane.write_kubeconfig(tmp_path / "reader", {"token": lab.account("reader", "cronjobs")})
    watched = ("--kubeconfig", kubeconfig, "-n", lab.name, "--kind", "cronjobs,pods")
    return pipeline.start("collect", "--port", 0, "--prefix", f"{pipeline.prefix}-collected", *watched)


@pytest.fixture
def directs(pipeline, lab):
    """Two replicas of `serve --direct`, with a token."""
    watched = ("--kubeconfig", lab.plane.kubeconfig, "-n", lab.name, "--kind", "cronjobs,deployments,pods")
    command = ("serve", "--direct", "--cluster", "lab", "--hold", 0, "--port", 0, *watched)
    return [pipeline.start(*command, env={"STATUSFLOW_TOKEN": TOKEN}) for _ in range(2)]


def filled(expression, cluster=".*", kind=".*"):
    return expression.replace("$cluster", cluster).replace("$kind", kind).replace("$__rate_interval", "1m")


def tell_a_story(pipeline, number):
    """In two clusters, roots that start, recover, flap, stay broken and go."""
    new = {"creationTimestamp": format_time(time.time())}
    names = [f"app-{number}-{n}" for n in range(12)]

    def feed(events):
        pipeline.produce([event | {"cluster": cluster} for event in events for cluster in ("eu", "us")], key="in order")

    def placed(name):
        """These namespaces fall on all four partitions, so both workers have roots however those are assigned."""
        return new | {"namespace": f"team-{names.index(name)}"}

    def pods(name, *states):
        return [pod(f"{name}-1", of=name, waiting=state, **placed(name)) for state in states]

    feed([deployment(name, available=available, **placed(name)) for available in (0, 1) for name in names])
    feed([event for name in names[:3] for event in pods(name, "CrashLoopBackOff")])
    feed(pods(names[3], *["ErrImagePull", None] * 4))
    feed([deployment(names[4], type="DELETED", **placed(names[4])), pod(f"alone-{number}", of=None, **new)])
    holder = pod(f"{names[0]}-2", of=names[0], **placed(names[0]))
    holder["object"]["spec"]["containers"][0]["resources"] = GPUS
    feed([holder])
    pipeline.produce([b"not JSON"])
    pipeline.drain()


def break_two_teams(lab):
    """Each has a Deployment that holds 4 GPUs in one Pod, and cannot pull the same image for the other."""
    for team in ("ads", "nlp"):
        lab.deployment(team, 2, {"team": team}, nodeName="node-1", **pod_spec(resources=GPUS))
    for team in ("ads", "nlp"):
        running, broken = lab.pods_of(team, 2)
        lab.set_pod(running["name"])
        lab.set_pod(broken["name"], "ErrImagePull", 'failed to pull image "hub.example.com/app:1": connection refused')


def shown(prometheus, *titles, cluster):
    """What these panels of the fleet's dashboard show now."""
    targets = dict(QUERIES)
    return {
        title: prometheus.query(filled(targets[f"statusflow: fleet, {title}"]["expr"], cluster)) for title in titles
    }


def wait_until_shown(prometheus, cluster, expected):
    def found():
        return shown(prometheus, *expected, cluster=cluster)

    wait_for(lambda: found() == expected, found)


def check_direct_by_itself(prometheus, directs):
    """Both replicas count the same three workloads, and nothing else is scraped."""
    wait_for(lambda: prometheus.query("count(up == 1)") == {(): 2})
    wait_for(lambda: list(prometheus.query("sum by (instance) (statusflow_gpus_held_unwell)").values()) == [8, 8])
    expected = {
        "Open incidents": {(): 1},
        "Infrastructure's fault": {(): 1},
        "Silenced": {(): 0},
        "Incidents by cause": {("RegistryUnavailable", "infrastructure"): 1},
        "Incidents by team": {("warning", "ads"): 1, ("warning", "nlp"): 1},
        "GPUs in unhealthy workloads": {(): 8},
        "GPUs in unhealthy workloads, by team": {("RegistryUnavailable", "ads"): 4, ("RegistryUnavailable", "nlp"): 4},
        "Their share of held GPUs": {(): 1},
        "Workloads": {(): 3},
        "Degraded": {(): 2},
        "Degraded share": {(): 2 / 3},
        "Flapping": {(): 0},
    }
    wait_until_shown(prometheus, ".*", expected)
    assert prometheus.query('sum by (instance) (statusflow_top_transitions_total{to="Degraded"}) >= 2') != {}
    assert '"ads"' not in http_get(f"{directs[0].url}/metrics")[1]

    # Asked directly, because an alert that was pending for the killed workers takes a while to go.
    rules = [rule for group in ALERTS["groups"] for rule in group["rules"]]
    holding = {rule["alert"] for rule in rules if prometheus.query(rule["expr"])}
    assert holding - ABOUT_THE_KILLED == set()


def wait_until_the_sums_agree(pipeline, prometheus, roots):
    """Prometheus, `get` and the metrics topic, by cluster, health, kind and status."""

    def state(record, where):
        return where["cluster"], record["health"], where["kind"], record["status"]

    def counts():
        records = [json.loads(line) for line in pipeline.run("get", "--output", "json").stdout.splitlines()]
        published = Counter()
        for message in {message["partition"]: message for message in pipeline.messages("metrics")}.values():
            for count in message["counts"]:
                published[state(count, count)] += count["roots"]
        scraped = prometheus.query(f"sum by (cluster, health, kind, status) (statusflow_roots{OF_WORKERS})")
        return Counter(state(record, record["resource"]) for record in records), scraped, published

    def agree():
        listed, scraped, published = counts()
        return listed.total() == roots and dict(listed) == scraped == dict(published)

    wait_for(agree, counts)


def wait_until_the_alert_names_the_node(prometheus):
    """It need only be pending: promtool's tests sit out its minute."""

    def told():
        alerts = [
            one for one in prometheus.api("alerts")["alerts"] if one["labels"]["alertname"] == "StatusflowNodeLost"
        ]
        by_node = prometheus.query("sum by (cluster, node) (statusflow_tops_on_lost_node)")
        return by_node, [alert["annotations"]["description"] for alert in alerts]

    wait_for(lambda: told() == ({("eu", "lost"): 12}, ["12 workloads have lost Pods on Node lost in eu."]), told)


def panels_without_data(prometheus, **chosen):
    def has_data(target):
        expression = filled(target["expr"], **chosen)
        if target["instant"]:
            return any(value == value for value in prometheus.query(expression).values())
        series = prometheus.query_range(expression)
        legend = set(re.findall(r"{{(\w+)}}", target["legendFormat"]))
        assert all(legend <= set(one["metric"]) for one in series), f"no label for the legend: {target}"
        return any(value != "NaN" for one in series for _, value in one["values"])

    return [title for title, target in QUERIES if not has_data(target)]


def families(text):
    """Each metric's type and labels, from a scrape."""
    found = {name: (type, set()) for name, type in re.findall(r"^# TYPE (statusflow_\w+) (\w+)", text, re.M)}
    for name, labels in re.findall(r"^(statusflow_\w+){(.*)}", text, re.M):
        family = name if name in found else name.rpartition("_")[0]
        found[family][1].update(set(re.findall(r'(\w+)="', labels)) - {"le", "direct_id"})
    return found


def check_the_list_in_the_docs(exported, *commands):
    """The sections of the page that name one of these commands list exactly what the process exposes."""
    listed = {}
    for section in (ROOT / "docs/reference/metrics.md").read_text().split("\n## "):
        sources = re.search(r"^These metrics come from (.*)", section, re.M)
        if sources and any(f"`{command}`" in sources[1] for command in commands):
            rows = re.findall(r"^\| `(statusflow_\w+)` \| (\w+) \|([^|]*)\|", section, re.M)
            listed |= {name: (type, set(re.findall(r"\w+", labels))) for name, type, labels in rows}
    if "serve --direct" in commands:  # it runs without the flags, and is scraped without the token, that these need
        for name in ("top_unhealthy", "serve_history_writing", "team_incidents"):
            del listed[f"statusflow_{name}"]
    assert sorted(listed) == sorted(exported), commands
    for name, (type, labels) in exported.items():
        # A metric without a series shows no labels.
        assert listed[name] == (type, labels or listed[name][1]), name


def check_that_queries_name_real_metrics(exported):
    """A misspelt name beside an `or`, or in an alert that is meant to be silent, would go unnoticed."""
    expressions = [target["expr"] for _, target in QUERIES] + [r["expr"] for g in ALERTS["groups"] for r in g["rules"]]
    names = {re.sub("_(bucket|count|sum)$", "", name) for name in re.findall(r"statusflow_\w+", " ".join(expressions))}
    assert names <= set(exported)


def test_the_panels_are_right_with_workers_after_one_is_killed_and_with_none(
    pipeline, prometheus, lab, collector, directs, tmp_path
):
    pipeline.run("topics", "--partitions", 4)
    doomed = pipeline.start("run", "--port", 0, *WORKER)
    survivor = pipeline.start("run", "--port", 0, *WORKER, "--metrics-unhealthy-roots")
    everything = "--notify", "--alertmanager", "http://127.0.0.1:1", "--history", tmp_path / "history.db"
    serve = pipeline.start("serve", *everything, "--hold", 0, "--port", 0)
    prometheus.scrape(doomed, survivor, serve, collector, *directs)
    break_two_teams(lab)
    wait_for(lambda: list(prometheus.query("count by (instance) (statusflow_partition_owned)").values()) == [2, 2])

    # Twice, so that every counter rises between two scrapes.
    for number in (1, 2):
        tell_a_story(pipeline, number)
        wait_until_the_sums_agree(pipeline, prometheus, roots=24 * number)
    assert len(prometheus.query(f"sum by (instance) (statusflow_roots{OF_WORKERS})")) == 2
    stuck = 'ALERTS{alertname="StatusflowRootsStuck", alertstate="firing", health="Degraded"}'
    wait_for(lambda: prometheus.query(f"count({stuck})") == {(): 2})
    assert prometheus.query('sum(statusflow_top_transitions_total{to="Degraded", direct_id=""})') == {
        (): 2 * 2 * (3 + 4)
    }

    # The workers' shares add up, and so do the clusters. The replicas of `serve --direct` count once.
    wait_until_shown(prometheus, ".*", {"Workloads": {(): 48 + 3}, "GPUs in unhealthy workloads": {(): 2 * 2 * 4 + 8}})

    # Each worker has a share of the lost Node's tops, and the other two dark Nodes have none.
    outage = [event | {"cluster": "eu"} for event in (*lost_node.before(), *lost_node.outage())]
    pipeline.produce(outage, key="in order")
    pipeline.drain()
    wait_until_the_alert_names_the_node(prometheus)
    assert len(prometheus.query("statusflow_tops_on_lost_node")) == 2

    wait_for(lambda: not panels_without_data(prometheus), lambda: panels_without_data(prometheus))
    assert panels_without_data(prometheus, cluster="(eu|other)", kind="Deployment") == []
    for variable in (one for dashboard in DASHBOARDS for one in dashboard["templating"]["list"]):
        if menu := re.fullmatch(r"label_values\((.*), (\w+)\)", variable["query"]):
            assert prometheus.api(f"label/{menu[2]}/values", **{"match[]": filled(menu[1])}) == MENUS[menu[2]]

    doomed.kill()
    wait_for(lambda: prometheus.query("count(statusflow_partition_owned) and count(up == 0) == 1") == {(): 4})
    wait_until_the_alert_names_the_node(prometheus)
    held = http_get(f"{survivor.url}/metrics")[1]
    pipeline.produce([event | {"cluster": "eu", "type": "DELETED"} for event in lost_node.before()], key="in order")
    wait_until_the_sums_agree(pipeline, prometheus, roots=48)
    assert prometheus.query("statusflow_tops_on_lost_node") == {}
    assert prometheus.query(f"sum(statusflow_tops{OF_WORKERS})") == {(): 48}
    wait_for(lambda: prometheus.query("sum(statusflow_tops_stuck)") == {(): 12})
    assert prometheus.query("sum(statusflow_top_unhealthy)") == {(): 12}
    assert prometheus.query("sum(statusflow_tops_flapping)") == {(): 4}

    exported = {}
    for text, *commands in (
        (held, "run"),
        (http_get(f"{directs[0].url}/metrics")[1], "serve --direct"),
        (http_get(f"{serve.url}/metrics")[1], "serve", "serve --notify"),
        (http_get(f"{collector.url}/metrics")[1], "collect"),
    ):
        promtool("check", "metrics", input=text)
        check_the_list_in_the_docs(families(text), *commands)
        exported |= families(text)
    check_that_queries_name_real_metrics(exported)

    for process in (survivor, serve, collector):
        process.kill()
    check_direct_by_itself(prometheus, directs)
