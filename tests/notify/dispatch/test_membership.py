"""Tops that leave an alert, and alerts that become one."""

import pytest

from statusflow.kinds.muting import SILENCE_UNTIL
from statusflow.notify import formatting
from statusflow.notify.dispatch import membership
from statusflow.notify.dispatch.timers import Timers
from tests.diagnosis.story import at, condition
from tests.notify.support import Service, fail_job, failed_job, lose, notices, running_job
from tests.notify.world import World

REGISTRY = "Critical: Registry hub.example.com is unavailable"


def services(story, world, names):
    made = [Service(story, name) for name in names]
    world.run(10)
    return made


@pytest.mark.parametrize("away", [False, True])
def test_a_workload_that_stays_broken_does_not_hide_the_next_outage(story, world, away):
    stays, again, *new = services(story, world, "abcd")
    stays.fail_to_pull(), again.fail_to_pull(), world.run(200), again.recover(), world.run(3 * 3600)
    [one.fail_to_pull() for one in (again, *new)], world.run(10, away=away), world.run(100)
    assert world.woken_by == [f"{REGISTRY}: 2 workloads", f"{REGISTRY}: 3 workloads"]
    assert len({notice.alert.labels["alertname"] for notice in world.heard}) == 2


def test_nor_does_it_hide_the_next_loss_of_its_node(story, world):
    node, (stays, again) = story.node("node-1"), services(story, world, "ab")
    lose(node, [stays, again]), world.run(200), node.ready(), again.recover(), stays.crash(), world.run(7200)
    lose(node, [again]), world.run(100)
    assert world.woken_by == ["Critical: node-1 is NotReady: 2 workloads", "Critical: node-1 is NotReady: 1 workload"]


def test_a_cause_that_returns_before_its_end_is_told_keeps_its_alert(story, world):
    both = services(story, world, "ab")
    [one.fail_to_pull() for one in both], world.run(2 * 3600), [one.recover() for one in both], world.run(30)
    [one.fail_to_pull() for one in both], world.run(300)
    assert world.titles == [f"{REGISTRY}: 2 workloads"]


@pytest.mark.parametrize("away", [False, True])
def test_a_workload_that_recovered_and_breaks_in_another_way_is_told_anew(story, world, away):
    first, second = services(story, world, "ab")
    first.fail_to_pull(), second.fail_to_pull(), world.run(200), first.recover(), world.run(600)
    first.crash(), world.run(10, away=away), world.run(300), second.recover(), world.run(100)
    assert world.titles[1:] == [
        "Critical: Deployment ml/a is Degraded, not serving",
        "Resolved: Registry hub.example.com no longer affects workloads",
    ]


@pytest.mark.parametrize("later", [0, 10])
def test_an_outage_does_not_slip_into_the_old_alert_of_one_of_its_workloads(story, world, later):
    first, *others = services(story, world, "abcdef")
    first.fail_to_start(), world.run(100), first.recover(), world.run(30)
    first.fail_to_pull(), world.run(later), [one.fail_to_pull() for one in others], world.run(200)
    assert world.titles[1:] == ["Resolved: Deployment ml/a has recovered", f"{REGISTRY}: 6 workloads"]


def test_the_size_counts_each_of_its_own_workloads_once(story, world):
    node, elsewhere = story.node("node-1"), Service(story, "elsewhere", node="node-2")
    leaves, *strangers = services(story, world, "abcdef")
    leaves.fail_to_pull(), elsewhere.fail_to_pull(), world.run(100)
    for _ in range(3):
        leaves.root.set(annotations={SILENCE_UNTIL: at(story.now + 50)}), world.run(100)
    leaves.recover(), world.run(300), lose(node, [leaves, *strangers]), world.run(100)
    elsewhere.recover(), world.run(100)
    assert [(notice.step, notice.alert.incident.total) for notice in world.heard] == [
        ("opened", 2),
        ("opened", 6),
        ("resolved", 2),
    ]


def test_nodes_that_were_told_one_by_one_become_one_alert_of_their_zone(story, world):
    nodes = [story.node(f"n{n}").set(labels={"topology.kubernetes.io/zone": "a"}) for n in range(4)]
    on_each = [Service(story, f"w{n}", node=f"n{n}") for n in range(4)]
    world.run(10)
    for node, service in zip(nodes, on_each, strict=True):
        lose(node, [service]), world.run(90)
    assert world.titles[2:] == [
        "Merged: n1 is NotReady: 1 workload",
        "Update: 3 Nodes of zone a are NotReady: 3 workloads",
    ]
    assert (world.held_open, formatting.is_for_people(world.heard[2])) == ({world.heard[0].alert.key}, False)

    [node.ready() for node in nodes], [service.recover() for service in on_each], world.run(100)
    assert (world.held_open, world.heard[-1].alert.incident.total) == (set(), 4)


def test_a_node_that_was_told_and_then_evicts_a_job_pages_once_and_stays_open_while_it_is_unwell(story, world):
    node, job = story.node("node-1"), running_job(story, labels={"team": "nlp"})
    world.run(10), node.report("DiskPressure"), world.run(200)
    job.pod.evict("The node was low on resource: ephemeral-storage.")
    job.set(status={"active": 0, "conditions": [condition("Failed", seconds=story.now)]}), world.run(7200)
    assert world.titles == [
        "Warning: Node node-1 is Degraded",
        "Update: Node node-1 is unhealthy: 1 workload of team nlp",
    ]


def test_two_failures_of_one_sweep_have_different_labels(story, world):
    jobs = [running_job(story, f"lr-0.0{n}") for n in range(4)]
    world.run(10), [fail_job(job) for job in jobs[:2]], [fail_job(job, 1, "Error") for job in jobs[2:]], world.run(20)
    first, second = (notice.alert.labels for notice in world.heard)
    assert first["cause"] == second["cause"] == "Sweep/ml/lr-*"
    assert first["alertname"] != second["alertname"]


@pytest.mark.slow
def test_a_digest_of_failures_reaches_a_receiver_that_was_away(story, world):
    web = Service(story, count=2)
    world.run(10)
    world.is_listening = False
    web.fail_to_start(), world.run(30), [failed_job(story, f"first{n}") for n in range(25)], world.run(100)
    web.recover(), world.run(3700), [failed_job(story, f"second{n}") for n in range(30)], world.run(3700)
    [failed_job(story, f"third{n}") for n in range(40)], world.run(100)
    world.is_listening = True
    world.run(10)
    assert world.woken_by == [f"Warning: Too many to tell one by one: {count} incidents" for count in (26, 30, 40)]


def test_a_digest_does_not_expire_while_its_cluster_is_not_heard_from(story):
    world = World(story)
    world.beating = {None, "default"}
    world.run(10), [failed_job(story, f"job{n}") for n in range(25)], world.run(20)
    world.beating = {None}
    world.run(4000)
    assert len(world.held_open) == 2
    world.beating = {None, "default"}
    world.run(100)
    assert world.held_open == set()


def test_a_model_that_is_stale_is_a_blind_spot_even_if_no_worker_was_ever_heard(story, world):
    failed_job(story.wait(10)), world.run(100), world.model.mark_stale("Kafka is away"), world.run(4000)
    assert world.titles[1:] == ["Critical: statusflow is blind: its pipeline has stopped"]
    world.model.mark_stale(None), world.run(100)
    assert world.held_open == set()


@pytest.mark.slow
def test_the_work_for_a_shared_cause_grows_with_its_size(story, monkeypatch):
    def members_read(count):
        told, read = type(story)(), []
        fleet = [Service(told, f"w{n}") for n in range(count)]
        for change in (Service.fail_to_pull, Service.recover):
            for service in fleet:
                told.wait(1), change(service)
            told.wait(100)
        monkeypatch.setattr(membership, "members_of", lambda *given: read.append(len(given[1].members)) or real(*given))
        assert notices(told.events)[-1][1].alert.incident.total == count
        return sum(read)

    real = membership.members_of
    monkeypatch.setattr("statusflow.notify.dispatch.dispatcher._MEMBERS_PER_SECOND", 10)
    assert members_read(400) < 6 * members_read(100)


def test_cancelled_timers_take_no_room():
    timers = Timers()
    for _ in range(100):
        timers.cancel("top"), timers.set("top", 10**10)
    assert (len(timers._heap) <= 2, timers.take_due(10**10)) == (True, ["top"])
