"""Which troubles are one incident. The list, the notifications and the report must all say the same."""

import random

import pytest

from statusflow.history.contract import PastIncidentQuery
from statusflow.history.reader import StoredHistory
from statusflow.history.storage.database import Database
from statusflow.incidents import groupings
from tests.diagnosis.story import ECC, QUOTA, WEBHOOK_DOWN, at, cases, condition, gpus
from tests.history.support import POLICY, keep, report_of
from tests.notify.support import Service, fail_job, failed_job, lose, notices, running_job
from tests.support.cases import SITUATIONS, situation_events

ZONE, POOL = "topology.kubernetes.io/zone", "karpenter.sh/nodepool"


def services(story, count=3, **more):
    return [Service(story, f"w{n}", **more) for n in range(count)]


def nodes(story, *places, apart=0, busy=True):
    """Loses a Node for each pair of a zone and a pool."""
    made = [story.node(f"n{n}").set(labels={ZONE: zone, POOL: pool}) for n, (zone, pool) in enumerate(places)]
    loads = [[Service(story, f"on{node.name}", node=node.name)] if busy else [] for node in made]
    for node, load in zip(made, loads, strict=True):
        story.wait(apart), lose(node, load)


def refuse(service, message):
    refusal = condition("ReplicaFailure", "True", service.story.now, reason="FailedCreate", message=message)
    service.pod.terminate().delete(), service.fall(), service.maker.set(status={"replicas": 0, "conditions": [refusal]})


def unbound(story):
    for n in range(3):
        claim = story.add(
            "PersistentVolumeClaim", f"c{n}", spec={"storageClassName": "fast"}, status={"phase": "Pending"}
        )
        claim.warn("ProvisioningFailed", "the backend is down")
        volumes = {"volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": claim.name}}]}
        story.pod(f"p{n}", story.job(f"job{n}"), spec=volumes).unschedulable()
    story.wait(1000)


def broken_gpu(story):
    story.node("node-1")
    for n in range(3):
        job = story.job(f"job{n}")
        job.pod = story.pod(f"p{n}", job, spec=gpus()).run()
        story.wait(600), job.pod.fail(134, message=ECC), job.set(status={"conditions": [condition("Failed")]})


def sweep(story, names, *exits, **metadata):
    jobs = [running_job(story, name, **metadata) for name in names]
    for n, job in enumerate(jobs):
        story.wait(100), fail_job(job, *(exits[n % len(exits)] if exits else ()))


def cron_job(story, *outcomes, every=600):
    schedule = story.add("CronJob", "nightly", spec={"schedule": "*/10 * * * *"})
    for n, has_succeeded in enumerate(outcomes):
        story.wait(every)
        job = running_job(story, f"nightly-{n}", owner=schedule)
        schedule.set(status={"lastScheduleTime": at(story.now), "active": [{"name": job.name}]}), story.wait(10)
        if has_succeeded:
            job.pod.succeed(), job.set(status={"active": 0, "conditions": [condition("Complete")]})
        else:
            fail_job(job)
        schedule.set(status={"active": [], **({"lastSuccessfulTime": at(story.now)} if has_succeeded else {})})


def one_each(title, count=3):
    return [title.format(n) for n in range(count)]


DOWN = "Deployment ml/w{} is Degraded, not serving"
MISSING = {"reason": "CreateContainerConfigError", "message": 'secret "token" not found'}
STORIES = {
    "a registry": (
        lambda story: [one.fail_to_pull(f"hub.example.com/{one.root.name}") for one in services(story)],
        ["Registry hub.example.com is unavailable: 3 workloads"],
    ),
    "an image": (
        lambda story: [one.fail_to_pull(error="not found") for one in services(story)],
        ["Image hub.example.com/app:1 cannot be pulled: 3 workloads"],
    ),
    "different images": (
        lambda story: [one.fail_to_pull(f"hub.example.com/{one.root.name}", "not found") for one in services(story)],
        one_each(DOWN),
    ),
    "a webhook": (
        lambda story: [refuse(one, WEBHOOK_DOWN) for one in services(story)],
        ["Webhook policy.example.com is unavailable: 3 workloads"],
    ),
    "a quota": (
        lambda story: [refuse(one, QUOTA) for one in services(story)],
        ["ResourceQuota ml/gpus is used up: 3 workloads"],
    ),
    "a Secret": (
        lambda story: [one.fail_to_start(**MISSING) for one in services(story)],
        ["Secret ml/token is missing or lacks a key: 3 workloads"],
    ),
    "namesakes in two namespaces": (
        lambda story: [Service(story, namespace=name).fail_to_start(**MISSING) for name in "ab"],
        [f"Deployment {name}/web is Degraded, not serving" for name in "ab"],
    ),
    "a StorageClass": (unbound, ["StorageClass fast provides no volumes: 3 workloads"]),
    "crashes at the same time": (lambda story: [one.crash() for one in services(story)], one_each(DOWN)),
    "a victim long after the last": (
        lambda story: [(one.fail_to_pull(), story.wait(4000)) for one in services(story, 2)],
        one_each(DOWN, 2),
    ),
    "a zone of several pools": (
        lambda story: nodes(story, *("aa", "aa", "aa", "ab"), apart=10),
        ["4 Nodes of zone a are NotReady: 4 workloads"],
    ),
    "a pool across zones": (
        lambda story: nodes(story, *("ap", "ap", "ap", "bp", "cp")),
        ["5 Nodes of pool p are NotReady: 5 workloads"],
    ),
    "a zone of idle Nodes": (
        lambda story: nodes(story, *("ap", "aq", "ar"), busy=False),
        ["3 Nodes of zone a are NotReady"],
    ),
    "two Nodes of a zone": (lambda story: nodes(story, "ap", "ap"), one_each("n{} is NotReady: 1 workload", 2)),
    "Nodes of different zones": (lambda story: nodes(story, "ap", "bq", "cr"), one_each("n{} is NotReady: 1 workload")),
    "Nodes of a zone, long apart": (
        lambda story: nodes(story, "ap", "ap", "ap", apart=400),
        one_each("n{} is NotReady: 1 workload"),
    ),
    "a broken GPU": (broken_gpu, ["Node node-1 is unhealthy: 3 workloads"]),
    "a sweep by generateName": (
        lambda story: sweep(story, ["lr-aaaaa", "lr-eeeee", "lr-iiiii"], generateName="lr-"),
        ["Sweep ml/lr-* fails with OOMKilled, exit code 137: 3 runs"],
    ),
    "a sweep by numbers, which fails in two ways": (
        lambda story: sweep(story, [f"grid-{n}-seed-{n % 3}" for n in range(4)], (137, "OOMKilled"), (2, "Error")),
        [
            "Sweep ml/grid-*-seed-* fails with ContainerFailed, exit code 2: 2 runs",
            "Sweep ml/grid-*-seed-* fails with OOMKilled, exit code 137: 2 runs",
        ],
    ),
    "a job that is submitted again": (
        lambda story: [(failed_job(story, f"train-{n}"), story.wait(300)) for n in range(3)],
        one_each("Job ml/train-{} has Failed"),
    ),
    "a CronJob": (lambda story: cron_job(story, *4 * [False], every=7200), ["CronJob ml/nightly is failing: 4 runs"]),
}


@pytest.mark.sampled(2)
@cases(("play", "titles"), STORIES)
def test_the_list_the_notifications_and_the_report_agree(story, world, play, titles):
    story.wait(0), story.wait(100), play(story), story.wait(200)
    for event in story.events:
        world.receive_as_recorded(event)
    assert sorted(incident.title for incident in world.listed()) == sorted(titles)
    assert sum(notice.step == "opened" for _, notice in notices(story.events)) == len(titles)
    assert incidents_in_the_report(story.events) == len(titles)


def incidents_in_the_report(events):
    """The list of past incidents must agree with it, and the id of each must lead to the same incident."""
    keep(database := Database.in_memory(), events)
    past, rows = StoredHistory(database, POLICY), report_of(database, by="cluster").values()
    listed = past.incidents(PastIncidentQuery()).items
    assert [past.story(incident.id).incident for incident in listed] == listed
    assert sum(row["incidents"] for row in rows) == len(listed)
    for _, notice in notices(events):
        if notice.step == "opened":
            assert past.story(notice.alert.incident.id).incident in listed
    return len(listed)


@pytest.mark.sampled(2)
@pytest.mark.parametrize(
    "name", [name for name in SITUATIONS if name.startswith(("storm-", "node-", "quiet-", "two-"))]
)
def test_the_report_counts_what_was_told_of_a_situation(name):
    events = situation_events(name)
    assert incidents_in_the_report(events) == sum(notice.step == "opened" for _, notice in notices(events))


@pytest.mark.slow
def test_a_run_that_succeeds_ends_the_incident_of_its_cron_job(story, world):
    cron_job(story, False, False, True, False), story.wait(100)
    assert [(notice.step, notice.alert.incident.total) for _, notice in notices(story.events)] == [
        ("opened", 2),
        ("resolved", 3),
        ("opened", 2),
    ]
    for event in story.events:
        world.receive_as_recorded(event)
    assert [(one.title, one.expired) for one in world.listed()] == [
        ("CronJob ml/nightly is failing: 1 run", False),
        ("CronJob ml/nightly was failing: 2 runs", True),
    ]
    assert incidents_in_the_report(story.events) == 2


def test_a_teams_row_counts_its_share_of_a_zone_once_whatever_the_filter(story):
    nodes(story, "ap", "ap", "ap", "ap"), story.wait(200)
    keep(database := Database.in_memory(), story.events)
    assert report_of(database, by="kind", name=["onn0", "onn3"])["Deployment"]["incidents"] == 1
    assert [row["incidents"] for row in report_of(database, by="name", namespace=["", "ml"]).values()] == 8 * [1]


def test_workloads_stay_in_the_incident_of_a_replaced_node_until_they_serve(story, world):
    node, down = story.node("gpu-7"), services(story, node="gpu-7")
    world.run(10), lose(node, down), world.run(20), node.delete(), story.node("gpu-7")
    for service in down:
        service.pod.terminate().delete()
        service.pod = service.new_pod(f"{service.root.name}-1", "gpu-7").pending()
    down[0].recover()
    for _ in range(6):
        world.run(200)
        (incident,) = world.listed()
        assert (incident.title, incident.severity) == ("gpu-7 was NotReady: 3 workloads", "critical")
        assert [bool(root.ended) for root in incident.roots] == [False, False, True]
    [service.recover() for service in down], world.run(5)
    assert world.listed() == []


@pytest.mark.sampled(2)
@pytest.mark.parametrize("seed", range(10))
def test_an_index_that_follows_changes_holds_what_a_new_one_would(story, world, seed):
    chance = random.Random(seed)
    machines = [story.node(f"n{n}").set(labels={ZONE: "a"}) for n in range(4)]
    running = [Service(story, f"w{n}", node=f"n{n % 4}") for n in range(8)]
    jobs = [running_job(story, f"run-{n}") for n in range(8)]
    acts = [
        lambda: chance.choice(running).fail_to_pull(),
        lambda: chance.choice(running).recover(),
        lambda: chance.choice(machines).ready(chance.choice(["True", "Unknown"])),
        lambda: fail_job(chance.choice(jobs)),
        lambda: fail_job(running_job(story, f"run-{story.now}")),
        lambda: chance.choice(jobs).delete(),
    ]
    for _ in range(40):
        chance.choice(acts)(), world.run(chance.choice([5, 5, 50, 200]))
        index = world.sightings.index
        followed, anew = set(index.incident_of.values()), groupings.grouped(index.members.values())
        assert {frozenset(one.members) for one in followed} == {frozenset(one.members) for one in anew}
