"""A worked case for each figure of the report, as docs/reference/history.md defines it."""

import json

import pytest

from statusflow.history.ingest.batch import Heard, HistoryBatch, LostSpan
from statusflow.history.ingest.writing import store
from statusflow.history.storage import bulk
from statusflow.history.storage.schema import entries
from tests.diagnosis.story import BUG, CUDA_OOM, WEBHOOK_DOWN, Story, condition, replicas
from tests.history.support import ROOTS, flips, gaps_in, keep, lanes_of, report_of
from tests.support.cases import subset
from tests.support.objects import START, Replayed, deployment, pod

HOUR = 3600
EIGHT_GPUS = {"containers": [{"name": "app", "resources": {"limits": {"nvidia.com/gpu": "8"}}}]}
ECC = "CUDA error: uncorrectable ECC error encountered"


@pytest.fixture
def story():
    return Story()


def check(row, **figures):
    assert subset(figures, row) == figures


def break_for(story, service, seconds, *, serving=False):
    root, _, [pod, *others] = service
    count = 1 + len(others)
    pod.pending("ErrImagePull")
    root.set(**replicas(count, count - 1 if serving else 0))
    story.wait(seconds)
    pod.run()
    root.set(**replicas(count, count))


def train(story, name, node="node-1", **metadata):
    job = story.add("PyTorchJob", name, status={"conditions": [condition("Running")]}, **metadata)
    return job, story.pod(f"{name}-0", job, node, EIGHT_GPUS).run()


def fail(job, rank, *exit, **more):
    rank.fail(*exit, **more)
    job.set(status={"conditions": [condition("Failed")]})


def test_shares_are_of_the_observed_time(database, story):
    """Of 10 hours: 1 Degraded and down, 2 Degraded but serving."""
    service = story.service(count=2)
    story.wait(3 * HOUR)
    break_for(story, service, HOUR)
    story.wait(2 * HOUR)
    break_for(story, service, 2 * HOUR, serving=True)
    story.wait(2 * HOUR)
    keep(database, story.events)

    check(report_of(database)["web"], roots=1, observed_hours=10, healthy_share=0.7, available_share=0.9)
    # A range cuts the stays at its ends, and adds nothing beyond the recording's.
    check(report_of(database, since=3.5 * HOUR, until=5.5 * HOUR)["web"], healthy_share=0.75, incidents=1)
    check(report_of(database, since=-100 * HOUR, until=100 * HOUR)["web"], observed_hours=10, healthy_share=0.7)


def test_a_gap_counts_for_neither_side(database, story):
    """4 hours well, 4 Degraded of which 3 were not observed, and no time to recover can be told."""
    service = story.service()
    story.wait(4 * HOUR)
    break_for(story, service, 4 * HOUR)
    keep(database, story.events)
    store(database, HistoryBatch(losses=[LostSpan(START + 4.5 * HOUR, START + 7.5 * HOUR, "lost")]))

    check(report_of(database)["web"], observed_hours=5, healthy_share=0.8, incidents=1, median_seconds_to_recover=None)
    stays = lanes_of(database, name=["web"])[0]["stays"]
    assert [stay["since"][11:16] + stay["until"][10:16] for stay in stays if stay["health"] == "Degraded"] == [
        "13:00T13:30",
        "16:30T17:00",
    ]


def test_the_time_between_two_recordings_is_not_observed(database):
    keep(database, [deployment(at=0), pod(waiting="ErrImagePull", at=HOUR), deployment("other", at=2 * HOUR)])
    keep(database, [deployment(at=50 * HOUR), deployment("other", at=52 * HOUR)])

    check(report_of(database)["web"], observed_hours=4, healthy_share=0.75)


def test_incidents_and_the_time_to_recover(database, story):
    """Outages of 10, 20 and 90 minutes. A blip is none, and a relapse within the hold is the same one."""
    service = story.service()
    for seconds, rest in ((600, HOUR), (20, HOUR), (570, 30), (600, HOUR), (5400, HOUR)):
        break_for(story, service, seconds)
        story.wait(rest)
    keep(database, story.events)

    row = report_of(database)["web"]
    check(row, incidents=3, median_seconds_to_recover=1200, longest_seconds_to_recover=5400)
    assert row["failures"] == {"own": {"ImagePullBackOff": 3}, "infrastructure": {}}


def test_time_in_queue_and_to_ready(database, story):
    """Three jobs wait 10, 20 and 60 minutes, and then take 2 more to start. Waiting is not ill health."""
    for minutes in (10, 20, 60):
        job = story.add("PyTorchJob", f"job-{minutes}", status={"conditions": [condition("Suspended")]})
        story.wait(minutes * 60)
        job.set(status={"conditions": [condition("Created")]})
        story.wait(120)
        story.pod(f"rank-{minutes}", job).run()
        job.set(status={"conditions": [condition("Running")]})
        story.wait(18 * 60)
        job.set(status={"conditions": [condition("Succeeded")]})
    keep(database, story.events)

    row = report_of(database, by="kind")["PyTorchJob"]
    check(row, queue_hours=1.5, median_seconds_in_queue=1200, median_seconds_to_ready=1320)
    check(row, roots=3, observed_hours=1, healthy_share=0.9, available_share=None, incidents=0)


def test_gpu_hours(database, story):
    """8 GPUs each. One run is Degraded for 1 of 3 hours and succeeds; one for 1 of 5, and fails."""
    runs = {name: train(story, name, labels={"team": "nlp"}) for name in ("good", "bad")}
    story.wait(HOUR)
    helpers = [story.pod(f"{name}-helper", job).pending("ErrImagePull") for name, (job, _) in runs.items()]
    story.wait(HOUR)
    for helper in helpers:
        helper.run()
    story.wait(HOUR)
    runs["good"][0].set(status={"conditions": [condition("Succeeded")]})
    story.wait(2 * HOUR)
    fail(*runs["bad"], 137, "OOMKilled")
    story.wait(10 * HOUR)
    keep(database, story.events)

    row = report_of(database, by="team")["nlp"]
    check(row, gpu_hours=64, gpu_hours_degraded=16, gpu_hours_failed=40, gpu_hours_lost=48, failed_runs=1)
    # A run is charged in full to the range in which it failed.
    check(report_of(database, since=4 * HOUR)["bad"], gpu_hours=8, gpu_hours_failed=40)
    check(report_of(database, until=4 * HOUR)["bad"], gpu_hours=32, gpu_hours_failed=0)
    assert "bad" not in report_of(database, since=6 * HOUR)


def test_failures_by_first_cause_fault_and_node(database, story):
    """Three jobs meet a broken GPU on one Node. One job is submitted four times, and runs out of memory on another."""
    failures = [(f"run-{n}", "gpu-6", (134,), {"message": ECC}) for n in range(3)]
    for name, node, exit, more in [*failures, *[("greedy", "gpu-1", (137, "OOMKilled"), {})] * 4]:
        job, rank = train(story, name, node)
        story.wait(HOUR)
        fail(job, rank, *exit, **more)
        story.wait(60)
        rank.delete(), job.delete()
    keep(database, story.events)

    row = report_of(database, by="namespace")["ml"]
    check(row, incidents=7, failed_runs=7, own_failures=4, infrastructure_failures=3)
    assert row["failures"] == {"own": {"OOMKilled": 4}, "infrastructure": {"ContainerFailed": 3}}
    by_node = report_of(database, by="node")
    assert [(node, row["roots"], row["incidents"]) for node, row in by_node.items()] == [
        ("gpu-6", 3, 3),
        ("gpu-1", 1, 4),
    ]
    check(report_of(database, by="cause")["OOMKilled"], gpu_hours_lost=32, healthy_share=None)
    assert list(report_of(database, node=["gpu-1"])) == ["greedy"]


def test_a_lost_node_is_the_infrastructures_fault_and_its_parts_are_not_counted(database, story):
    node = story.node("node-1")
    root, _, [pod] = story.service()
    story.wait(HOUR)
    node.ready("Unknown"), pod.ready(False), root.set(**replicas(1, 0))
    story.wait(HOUR)
    keep(database, story.events)

    row = report_of(database, by="cluster", namespace=["ml"])["default"]
    check(row, roots=1, incidents=1, median_seconds_to_recover=None)
    assert row["failures"] == {"own": {}, "infrastructure": {"NodeNotReady": 1}}


def test_a_node_whose_incident_counts_for_its_workloads_has_no_row_of_its_own(database, story):
    node = story.node("node-1")
    root, _, [pod] = story.service()
    story.wait(HOUR)
    node.ready("Unknown"), pod.ready(False), root.set(**replicas(1, 0))
    story.wait(600)
    node.ready("True"), pod.ready(True), root.set(**replicas(1, 1))
    story.wait(HOUR)
    keep(database, story.events)

    assert report_of(database, by="namespace").keys() == {"ml", "other"}
    check(report_of(database, by="node")["node-1"], roots=1, incidents=1)
    check(report_of(database, by="kind")["Node"], incidents=1, median_seconds_to_recover=600)


def test_an_outage_comes_before_a_run_that_failed_long_ago_in_the_timeline(database, story):
    service, _ = story.service(), story.service(name="api")
    story.wait(60), fail(*train(story, "sft")), story.wait(10 * HOUR)
    break_for(story, service, HOUR)
    keep(database, story.events)

    assert [lane["name"] for lane in lanes_of(database, namespace=["ml"], overview=True)] == ["web", "sft", "api"]


def test_a_root_that_crashed_lately_is_chosen_whatever_came_after_the_crash(database, story):
    looping, once, _ = (story.service(name=name) for name in ("looping", "once", "calm"))
    story.wait(HOUR), once[2][0].restart(), looping[2][0].crash_after(5, 5), looping[0].set(**replicas(1, 0))
    story.wait(600)
    keep(database, story.events)

    last_minute = {"since": story.now - 60, "namespace": ["ml"]}
    assert report_of(database, crashed=True, **last_minute).keys() == {"looping", "once"}
    assert report_of(database, crashed=False, **last_minute).keys() == {"calm"}


def test_time_goes_to_the_label_that_a_root_had_then(database):
    owners = [deployment(at=hours * HOUR, labels={"team": team}) for hours, team in ((0, "ads"), (1, "nlp"))]
    keep(database, [*owners, deployment("stray", at=2 * HOUR), deployment("last", namespace="other", at=4 * HOUR)])

    hours = {team: row["observed_hours"] for team, row in report_of(database, by="team").items()}
    assert hours == {"ads": 1, "nlp": 3, None: 2}


def test_a_range_that_nobody_observed_has_no_incident(database):
    keep(database, [deployment(at=0), pod(waiting="ErrImagePull", at=100), deployment("last", at=HOUR)])

    assert report_of(database, since=HOUR / 2)["web"]["incidents"] == 1
    assert report_of(database, since=2 * HOUR, until=3 * HOUR) == {}


def test_an_event_after_the_watch_has_stopped_is_no_observation(database):
    changes = Replayed([deployment(at=0), pod(waiting="ErrImagePull", at=2 * HOUR)]).changes
    store(
        database,
        HistoryBatch([json.dumps(one).encode() for one in changes], heard=[Heard("default", START + HOUR, START)]),
    )

    assert report_of(database)["web"]["observed_hours"] == 1
    assert [gap["reason"] for gap in gaps_in(database)] == ["nothing watched it"]


@pytest.mark.parametrize(
    ("error", "fault"),
    [
        (CUDA_OOM, "own"),
        (BUG, "own"),
        (f"RuntimeError: {ECC}", "infrastructure"),
        ("socket.gaierror: [Errno -3] Temporary failure in name resolution", "infrastructure"),
    ],
)
def test_a_signature_says_whose_fault_it_is_although_it_comes_after_the_failure(database, story, error, fault):
    job, rank = train(story, "run")
    story.wait(HOUR), fail(job, rank), story.wait(3), rank.log(error), story.wait(HOUR)
    keep(database, story.events)

    assert report_of(database)["run"]["failures"] == {"own": {}, "infrastructure": {}, fault: {"ContainerFailed": 1}}


def test_an_outage_of_a_registry_or_a_webhook_is_the_infrastructures_fault(database, story):
    for name, error in {"registry": "503 Service Unavailable", "tag": "not found"}.items():
        story.service(name=name)[2][0].pending("ErrImagePull", message=f'failed to pull image "app:1": {error}')
    for name, error in {"webhook": WEBHOOK_DOWN, "policy": 'admission webhook "p" denied the request'}.items():
        refusal = condition("ReplicaFailure", "True", 0, reason="FailedCreate", message=error)
        story.service(name=name)[1].set({"replicas": 2}, {"conditions": [refusal]})
    keep(database, story.wait(HOUR).events)

    counted = {
        name: (row["own_failures"], row["infrastructure_failures"])
        for name, row in report_of(database, namespace=["ml"]).items()
    }
    assert counted == {"registry": (0, 1), "tag": (1, 0), "webhook": (0, 1), "policy": (1, 0)}


def test_a_report_compares_with_the_period_before_if_the_history_has_all_of_it(database, story):
    service = story.service()
    for broken in (HOUR, HOUR, 4 * HOUR):
        story.wait(2 * HOUR), break_for(story, service, broken)
    story.service(name="new"), story.wait(4 * HOUR)
    keep(database, story.events)

    rows = report_of(database, since=8 * HOUR, until=100 * HOUR)
    check(rows["web"], incidents=1, healthy_share=0.5)
    check(rows["web"]["previous"], incidents=2, healthy_share=0.75)
    assert rows["new"]["previous"] is None
    for query in ({"since": 7 * HOUR}, {"since": 8 * HOUR, "compare": False}, {}):
        assert report_of(database, **query)["web"]["previous"] is None


@pytest.mark.slow
def test_entries_of_an_earlier_format_give_the_same_report(database):
    store(database, HistoryBatch(flips(4)))
    expected = report_of(database, by="cause")
    with database.writing() as connection:
        marked = entries.update().where(entries.c.stands_alone).values(stands_alone=None)
        assert connection.execute(marked).rowcount > 0

    assert report_of(database, by="cause") == expected != {}


@pytest.mark.slow
def test_a_report_is_the_same_however_its_roots_are_cut_into_pieces(database, monkeypatch):
    store(database, HistoryBatch(flips(4)))
    expected = report_of(database, since=400)
    monkeypatch.setattr(bulk, "_FIRST_KEYS", 3)
    monkeypatch.setattr(bulk, "_PIECE_BYTES", 3000)

    assert report_of(database, since=400) == expected
    assert len(expected) == ROOTS
