"""The worker's metrics, fed with what the engine makes of events."""

import random
import time
from collections import Counter

import pytest
from msgspec.structs import replace
from prometheus_client import generate_latest

from statusflow.engine.evaluate.effects import Effects, Transition
from statusflow.engine.partition import Partition
from statusflow.engine.state import formats
from statusflow.kinds.resolver import Cause
from statusflow.metrics import fleet, lost_nodes
from statusflow.metrics.labels import Labeller
from statusflow.metrics.root_counts import RootCounts
from statusflow.metrics.worker import WorkerMetrics, WorkerState
from statusflow.model.health import Health
from statusflow.model.times import format_time, parse_time
from statusflow.model.wire import CauseSubject, Episode, EpisodeOrigin, Owner, Top, encode_json
from tests.support.objects import START, Clocked, deployment, event, pod
from tests.support.stages import EVALUATOR, route

KIND = {"cluster": "default", "group": "apps", "kind": "Deployment"}


class Exporter:
    def __init__(self, **options):
        labeller = Labeller(**options)
        self.counts = {0: RootCounts(labeller), 1: RootCounts(labeller)}
        self.metrics = WorkerMetrics(labeller, lambda: WorkerState(2, self.counts, {}, {}))
        self._partition, self._offset = Partition(EVALUATOR), 0

    def feed(self, *events):
        """Returns the last record."""
        for one in events:
            received, effects, self._offset = parse_time(one.get("time", "")) or START, Effects(), self._offset + 1
            ((_, fact),) = route(encode_json(one), received=received)
            self._partition.apply(formats.decode_fact(fact), self._offset, effects)
            for status, before in effects.statuses.items():
                self.counts[0].replace(before, status.record)
            self.metrics.announced(effects.transitions, received + 0.2)
        return next(reversed(self._partition.statuses.values())).record

    def add(self, records):
        for number, record in enumerate(records):
            self.counts[number % 2].replace(None, record)

    def samples(self, name=None):
        found = [sample for family in self.metrics.registry.collect() for sample in family.samples]
        return [sample for sample in found if name is None or sample.name == f"statusflow_{name}"]

    def by(self, name, label):
        summed = Counter()
        for sample in self.samples(name):
            summed[sample.labels[label]] += sample.value
        return +summed

    def value(self, name, **labels):
        return self.metrics.registry.get_sample_value(f"statusflow_{name}", KIND | labels)


JOB_SET = Top(group="jobset.x-k8s.io", kind="JobSet", name="n0", uid="u0")
BROKEN = Exporter().feed(deployment(), pod(waiting="ErrImagePull"))


def record(n=0, *, cluster="default", kind="Deployment", namespace="ml", part_of=None, owner=None, **fields):
    resource = replace(BROKEN.resource, cluster=cluster, kind=kind, namespace=namespace, name=f"n{n}", uid=f"u{n}")
    return replace(BROKEN, resource=replace(resource, part_of=part_of, owner=owner), **fields)


def begun_by(node, code="NodeNotReady", ended=None):
    """The episode of a top whose trouble began with that Node."""
    began = format_time(START)
    origin = node and EpisodeOrigin(subject=CauseSubject("Node", node), code=code, began=began, ended=None)
    return Episode(began=began, ended=ended, cause=None, origin=origin)


def test_durations_are_measured_between_events():
    exporter = Exporter()
    exporter.feed(deployment(available=0, at=1), deployment(at=40), pod(waiting="ErrImagePull", at=100), pod(at=103))
    assert exporter.value("time_to_ready_seconds_sum") == 40
    assert exporter.value("time_to_recover_seconds_sum") == 3
    assert exporter.by("time_in_state_seconds_sum", "health") == {"Progressing": 39, "Healthy": 60, "Degraded": 3}
    assert exporter.by("top_transitions_total", "to") == {"Progressing": 1, "Healthy": 2, "Degraded": 1}
    assert exporter.samples("change_latency_seconds_sum")[0].value == pytest.approx(0.8, abs=0.01)


def test_inventory_counts_as_roots_but_not_as_news():
    exporter = Exporter()
    exporter.feed(deployment(available=0, at=9000), pod(waiting="ErrImagePull", at=9001))
    assert exporter.by("roots", "health") == {"Degraded": 1}
    assert exporter.by("top_transitions_total", "to") == {}

    # What changes after that is news, however soon. How long it took is not known.
    exporter.feed(pod(at=9002), deployment(at=9003))
    assert exporter.by("top_transitions_total", "to") == {"Progressing": 1, "Healthy": 1}
    assert exporter.by("time_to_ready_seconds_count", "kind") == {}
    assert exporter.by("time_to_recover_seconds_count", "kind") == {}


def test_a_counter_is_0_before_its_first_increase():
    exporter = Exporter()
    exporter.feed(deployment(at=9000))
    assert exporter.value("top_transitions_total", **{"from": "Healthy", "to": "Degraded"}) == 0
    assert exporter.value("time_to_recover_seconds_count") == 0
    assert exporter.metrics.registry.get_sample_value("statusflow_dead_letters_total", {"reason": "Malformed"}) == 0


def test_a_deleted_root_leaves_every_gauge():
    exporter = Exporter(namespaces=True, unhealthy_roots=True)
    exporter.feed(deployment(), pod(waiting="ErrImagePull"), pod("web-2", waiting="ErrImagePull"))
    assert exporter.by("top_causes", "reason") == exporter.by("top_unhealthy", "reason") == {"ErrImagePull": 1}
    exporter.feed(deployment(type="DELETED"))
    for name in ("roots", "tops", "top_causes", "top_unhealthy"):
        assert exporter.samples(name) == []


def test_one_failure_counts_once_among_tops_and_for_each_record_among_roots():
    exporter, unwell = Exporter(unhealthy_roots=True), {"stuck": True, "flapping": True}
    records = [record(kind="JobSet", **unwell), *(record(n, kind="Job", part_of=JOB_SET, **unwell) for n in (1, 2))]
    exporter.add(records)
    exporter.metrics.announced((Transition(one, Health.HEALTHY, False, START) for one in records), START)

    for name in ("tops", "tops_stuck", "tops_flapping", "top_causes", "top_unhealthy", "top_transitions_total"):
        assert exporter.by(name, "kind") == {"JobSet": 1}, name
    counting_parts = {
        sample.name for sample in exporter.samples() if sample.labels.get("kind") == "Job" and sample.value
    }
    assert (counting_parts, exporter.by("roots", "kind")) == ({"statusflow_roots"}, {"JobSet": 1, "Job": 2})
    published = [(count.kind, count.roots, count.stuck) for count in exporter.counts[0].for_topic()]
    assert published == [("Job", 1, 1), ("JobSet", 1, 1)]


def test_plumbing_is_among_the_tops_but_is_no_workload():
    exporter, engine = Exporter(), Clocked()
    namespace = event("v1", "Namespace", "ml", namespace="", status={"phase": "Active"})
    api = event("apiregistration.k8s.io/v1", "APIService", "v1.apps", namespace="")
    engine.at(1, namespace, api, event("v1", "Service", "web"), deployment())
    exporter.add([*engine.current.values(), record(kind="Job", part_of=JOB_SET)])
    assert sorted(exporter.by("tops", "kind")) == ["APIService", "Deployment", "Namespace", "Service"]
    assert exporter.by("workloads", "kind") == {"Deployment": 1}


def test_only_a_top_that_says_so_is_unavailable():
    exporter = Exporter()
    exporter.add(record(kind=f"Is{available}", available=available) for available in (True, False, None))
    exporter.add([record(available=False, part_of=JOB_SET)])
    assert exporter.by("tops_unavailable", "kind") == {"IsFalse": 1}


@pytest.mark.parametrize(
    ("fields", "counted"),
    [
        pytest.param({}, {"gpu-1": 1}, id="Degraded"),
        pytest.param({"health": Health.PROGRESSING}, {"gpu-1": 1}, id="Progressing"),
        pytest.param({"episode": begun_by("gpu-1", "OwnStatus")}, {}, id="the Node is not lost"),
        pytest.param({"episode": begun_by(None)}, {}, id="something else came first"),
        pytest.param({"episode": begun_by("gpu-1", ended=format_time(START))}, {}, id="its Pod came back elsewhere"),
        pytest.param({"part_of": JOB_SET}, {}, id="part of a top"),
        pytest.param({"owner": Owner(kind="Node", name="gpu-1")}, {}, id="a static Pod"),
        pytest.param({"episode": begun_by("a\n<!channel>")}, {"Other": 1}, id="not a Node's name"),
        pytest.param({"episode": begun_by("a" * 254)}, {"Other": 1}, id="too long"),
    ],
)
def test_which_tops_a_lost_node_took_down(fields, counted):
    exporter = Exporter()
    exporter.add([record(**{"episode": begun_by("gpu-1")} | fields)])
    assert exporter.by("tops_on_lost_node", "node") == counted


def test_a_failed_top_counts_against_its_node_for_a_while_though_its_record_stays():
    exporter, now = Exporter(), time.time()
    exporter.add([record(health=Health.FAILED, health_since=format_time(now), episode=begun_by("gpu-1"))])
    assert exporter.by("tops_on_lost_node", "node") == {"gpu-1": 1}
    assert lost_nodes.tops_by_node([exporter.counts[0].tops.losses], now + 16 * 60) == {}


def test_the_nodes_with_the_most_tops_are_named_and_one_that_is_back_frees_its_place():
    exporter = Exporter()
    crowd = {f"node-{n}": 4 for n in range(lost_nodes.MAX_NODES - 2)}
    nodes = [*"abbbccde", *Counter(crowd).elements()]
    exporter.add(records := [record(n, episode=begun_by(node)) for n, node in enumerate(nodes)])
    assert exporter.by("tops_on_lost_node", "node") == crowd | {"b": 3, "c": 2, "Other": 3}
    for n in (1, 2, 3):
        exporter.counts[n % 2].replace(records[n], record(n, health=Health.HEALTHY, causes=[]))
    assert exporter.by("tops_on_lost_node", "node") == crowd | {"c": 2, "a": 1, "Other": 2}


def test_counts_that_outgrow_a_message_are_folded_and_keep_their_sum():
    exporter = Exporter()
    exporter.add(record(n, kind=f"Kind{n}") for n in range(80))
    counts = exporter.counts[0].for_topic(room=1000)
    assert (len(encode_json(counts)) < 1200, sum(count.roots for count in counts)) == (True, 40)


def test_series_do_not_grow_with_objects_and_name_none():
    few, many = Exporter(), Exporter()
    few.add([record()])
    many.add(record(n, namespace=f"ns{n}") for n in range(3000))
    assert len(few.samples()) == len(many.samples())
    assert many.by("roots", "health") == {"Degraded": 3000}
    assert not {"namespace", "name"} & {label for sample in many.samples() for label in sample.labels}


@pytest.mark.parametrize(
    "fields",
    [
        lambda n: {"status": f"S{n}"},
        lambda n: {"causes": [Cause("Pod", "p", f"R{n}", "")]},
        lambda n: {"kind": f"K{n}"},
        lambda n: {"cluster": f"c{n}"},
    ],
    ids=["status", "reason", "kind", "cluster"],
)
def test_words_from_a_cluster_stop_adding_series_and_sums_stay_right(fields):
    exporter = Exporter()
    exporter.add(record(n, **fields(n)) for n in range(300))
    series = len(exporter.samples())
    exporter.add(record(n, **fields(n)) for n in range(300, 900))
    assert len(exporter.samples()) == series
    assert exporter.by("roots", "health").total() == exporter.by("top_causes", "reason").total() == 900


@pytest.mark.slow
def test_combinations_of_words_are_bounded_too():
    exporter = Exporter()
    exporter.add(
        record(n, cluster=f"c{n % 50}", kind=f"K{n // 50 % 40}", status=f"S{n // 2000}") for n in range(30_000)
    )
    assert sum(len(tally.for_topic()) for tally in exporter.counts.values()) < 4000 + 1000 + 2 * 50


def test_a_noisy_kind_folds_neither_other_kinds_nor_known_words():
    exporter = Exporter()
    exporter.add(record(n, status=f"S{n}", causes=[Cause("Pod", "p", f"R{n}", "")]) for n in range(500))
    exporter.add([record(status="Degraded", causes=[Cause("Pod", "p", "OOMKilled", "")])])
    exporter.add([record(kind="Job", status="Queued"), record(kind="Job", status="x" * 65)])
    statuses = exporter.by("roots", "status")
    assert (statuses["Degraded"], statuses["Queued"], statuses["Other"]) == (1, 1, 461)
    assert exporter.by("top_causes", "reason")["OOMKilled"] == 1


@pytest.mark.slow
def test_the_largest_namespaces_are_named_and_dead_ones_free_their_place():
    exporter, tally = Exporter(namespaces=True), lambda: exporter.counts[0]
    for n in range(fleet.MAX_NAMESPACES + 1):
        tally().replace(None, passing := record(namespace=f"ci-{n}"))
        assert exporter.by("roots", "namespace") == {f"ci-{n}": 1}
        tally().replace(passing, None)
    crowd = {f"team-{n}": 4 for n in range(fleet.MAX_NAMESPACES - 2)}
    exporter.add(record(n, namespace=name) for n, name in enumerate([*"abbbccd", *Counter(crowd).elements()]))
    assert exporter.by("roots", "namespace") == crowd | {"b": 3, "c": 2, "Other": 2}


def test_counts_that_are_kept_equal_a_recount_and_the_metrics_topic():
    exporter, chance, held = Exporter(namespaces=True), random.Random(1), {}
    for _ in range(3000):
        n = chance.randrange(200)
        fields = {"health": chance.choice(list(Health)), "stuck": chance.random() < 0.3, "namespace": f"ns{n % 3}"}
        fields |= {"part_of": chance.choice([None, JOB_SET]), "available": chance.choice([True, False, None])}
        new = record(n, status=f"S{chance.randrange(80)}", **fields)
        exporter.counts[n % 2].replace(held.get(n), new)
        held[n] = new
    live = [one for one in held.values() if one.health is not Health.DELETED]
    counts = [count for tally in exporter.counts.values() for count in tally.for_topic()]
    for field, records in (("roots", live), ("stuck", [one for one in live if one.stuck])):
        published = sum((Counter({count.health: getattr(count, field)}) for count in counts), Counter())
        assert published == Counter(one.health for one in records)
    assert exporter.by("roots", "health") == Counter(one.health for one in live)
    tops = [one for one in live if not one.resource.part_of]
    assert exporter.by("tops", "health") == Counter(one.health for one in tops)
    assert exporter.by("tops_stuck", "health") == Counter(one.health for one in tops if one.stuck)
    assert exporter.by("tops_unavailable", "health") == Counter(one.health for one in tops if one.available is False)

    del exporter.counts[1]
    assert exporter.by("roots", "health").total() == sum(int(one.resource.name[1:]) % 2 == 0 for one in live)


def test_quotes_and_line_breaks_stay_inside_a_label():
    exporter = Exporter()
    exporter.add([record(status='a"} 1\nstatusflow_partitions 99')])
    assert b"\nstatusflow_partitions 99" not in generate_latest(exporter.metrics.registry)
    assert exporter.by("roots", "status") == {'a"} 1\nstatusflow_partitions 99': 1}
