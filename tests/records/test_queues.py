"""The queue that a root waits in, and what holds its quota."""

import json

import pytest

from statusflow.cli.answers import queue as answers
from statusflow.cli.answers.blocks import Remark
from statusflow.cli.reading import RootReader
from statusflow.errors import StatusflowError
from statusflow.model.times import parse_time
from statusflow.records import queues
from statusflow.records.read_model import ReadModel
from statusflow.settings import load
from tests.diagnosis.story import Story, gpus, replicas
from tests.support.objects import Replayed, event
from tests.support.programs import DATA

KUEUE = "controllers/kueue-jobs"


def recording(name):
    return [json.loads(line) for line in (DATA / f"{name}.jsonl").read_text().splitlines()]


def roots_of(events):
    model = ReadModel()
    for key, record in Replayed(events).current.items():
        model.apply_record(key, json.dumps(record).encode())
    return model.roots()


def named(roots, name):
    return next(root for root in roots if root.name == name and root.kind != "PodGroup").snapshot()


def queue_of(events, name):
    roots = roots_of(events)
    return queues.queue_of(named(roots, name), lambda namespace: roots, "team")


def holders(queue):
    return queue.holders and [(one.name, one.gpus) for one in queue.holders]


@pytest.mark.parametrize(
    ("lines", "name", "held_by"),
    [
        (19, "second", ["first"]),
        (19, "job-second-a5d71", ["first"]),
        (25, "second", []),
        (39, "urgent", ["second"]),
        (58, "second", ["urgent"]),
    ],
    ids=["behind the first", "its Workload", "once that has finished", "while it preempts", "after its preemption"],
)
def test_kueues_own_recording(lines, name, held_by):
    queue = queue_of(recording(KUEUE)[:lines], name)
    assert (queue.kind, queue.name, queue.cluster_queue) == ("LocalQueue", "research", "shared")
    assert [one.name for one in queue.holders] == held_by


def test_a_job_that_runs_has_no_queue_and_a_missing_queue_has_no_holders():
    events = recording(KUEUE)[:19]
    assert queue_of(events, "first") is None
    assert queue_of(events, "misfiled").holders is None


def training(story, name, count, **metadata):
    job = story.add("Job", name, status={"active": 1}, **metadata)
    story.pod(f"{name}-0", job, spec=gpus(count), **metadata).run()
    return job


@pytest.mark.parametrize(
    ("resource", "expected"),
    [
        ("requests.nvidia.com/gpu", [("big", 4)]),
        ("requests.cpu", [("big", 4), ("small", 0)]),
        ("count/services", None),
    ],
)
def test_a_resource_quota_is_held_by_what_takes_that_resource_in_its_namespace(resource, expected):
    story = Story()
    training(story, "big", 4), training(story, "small", 0), training(story, "far", 8, namespace="other")
    text = json.dumps(recording("situations/pytorch-quota"))
    refused = json.loads(text.replace("requested: requests.nvidia.com/gpu", f"requested: {resource}"))
    queue = queue_of([*story.events, *refused], "ranker")
    assert (queue.kind, queue.name, holders(queue)) == ("ResourceQuota", "team-quota", expected)


def test_only_what_has_pods_holds_a_quota_on_cpu():
    story = Story()
    story.service(name="serves")
    story.add("Deployment", "scaled-to-zero", **replicas(0, 0)), story.add("Job", "no-pod-yet")
    story.add("CronJob", "idle", spec={"schedule": "0 0 * * *"})
    text = json.dumps(recording("situations/pytorch-quota")).replace("requests.nvidia.com/gpu", "requests.cpu")
    assert holders(queue_of([*story.events, *json.loads(text)], "ranker")) == [("serves", 0)]


def test_an_owner_without_a_rule_holds_the_gpus_of_its_own_pods():
    story = Story()
    widget = story.add("Widget", "owner")
    story.pod("own", widget, spec=gpus(8)).run()
    story.pod("owned-0", story.add("Job", "owned", widget, status={"active": 1}), spec=gpus(2)).run()
    queue = queue_of([*story.events, *recording("situations/pytorch-quota")], "ranker")
    assert holders(queue) == [("owner", 8), ("owned", 2)]


def test_volcanos_queue_is_held_by_the_gangs_that_it_has_let_in():
    story, events = Story(), recording("situations/gang-pending")
    (name,) = {one["object"]["spec"]["queue"] for one in events if one["object"]["kind"] == "PodGroup"}
    for job, queue, phase in (("runs", name, "Running"), ("waits", name, "Pending"), ("apart", "other", "Running")):
        owner = training(story, job, 8, namespace="other")
        story.add("PodGroup", job, owner, spec={"queue": queue}, status={"phase": phase}, namespace="other")
    queue = queue_of([*story.events, *events], "moe")
    assert (queue.kind, queue.name, holders(queue)) == ("Queue", name, [("runs", 8)])


@pytest.mark.parametrize(("lacking", "expected"), [("nvidia.com/gpu", [("runs", 8)]), ("cpu", None)])
def test_a_gang_of_scheduler_plugins_waits_behind_the_clusters_gpus(lacking, expected):
    story = Story()
    training(story, "runs", 8, namespace="other")
    job = story.add("Job", "gang", status={"active": 1})
    owners = [job.reference | {"controller": True}]
    group = event("scheduling.x-k8s.io/v1alpha1", "PodGroup", "g", ownerReferences=owners, status={"phase": "Unknown"})
    story.events.append(group)
    story.pod("gang-0", job).unschedulable(f"0/3 nodes are available: 3 Insufficient {lacking}.")
    story.wait(600)
    queue = queue_of(story.events, "gang")
    assert (queue.kind, queue.name, holders(queue)) == ("PodGroup", "g", expected)


def test_holders_past_the_limit_are_added_up(monkeypatch):
    monkeypatch.setattr(queues, "MOST_HOLDERS", 1)
    story = Story()
    for count in (1, 4, 2):
        training(story, f"holds-{count}", count)
    queue = queue_of([*story.events, *recording("situations/pytorch-quota")], "ranker")
    assert (holders(queue), queue.others.workloads, queue.others.gpus) == ([("holds-4", 4)], 2, 3)


class Reader(RootReader):
    now = parse_time("2026-12-26T16:52:52Z")
    _source = None

    def __init__(self, roots, may_read_all=True):
        self.settings, self.asked, self._roots, self._may_read_all = load(), [], roots, may_read_all

    def roots(self, selection):
        self.asked.append(selection.namespace)
        if selection.namespace is None and not self._may_read_all:
            raise StatusflowError("forbidden")
        return selection.filter().select(self._roots)


def test_why_reads_more_only_for_a_root_that_waits_and_outlives_a_refusal():
    reader = Reader(roots := roots_of(recording(KUEUE)[:19]))
    assert (list(answers.of_root(reader, named(roots, "first"))), reader.asked) == ([], [])
    _, sentence, table = answers.of_root(reader, named(roots, "second"))
    assert sentence.text == "It waits in the LocalQueue research of the ClusterQueue shared. These hold the quota:"
    assert (table.rows, reader.asked) == ([["Job ml/first", "", "0", "10s"]], ["ml", None])
    refused = answers.of_root(Reader(roots, may_read_all=False), named(roots, "second"))
    assert list(refused) == [Remark("statusflow: what holds the quota cannot be read: forbidden")]
