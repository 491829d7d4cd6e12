"""The rules that are on by default."""

import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from statusflow import custom_rules
from statusflow.custom_rules import shipped
from tests.custom_rules.support import EXAMPLES, HEALTHY, blamed, broken_pod, conditions, records, verdict
from tests.support.objects import event, owned_by

VERSIONS = {
    "RayCluster": "ray.io/v1",
    "RayJob": "ray.io/v1",
    "Workload": "kueue.x-k8s.io/v1beta1",
    "JobSet": "jobset.x-k8s.io/v1alpha2",
    "LeaderWorkerSet": "leaderworkerset.x-k8s.io/v1",
}
IN_CEL = EXAMPLES / "rules" / "shipped"
UP = conditions(HeadPodReady=True, RayClusterProvisioned=True) | {"desiredWorkerReplicas": 2, "readyWorkerReplicas": 2}
ADMITTED = {"QuotaReserved": (True, "QuotaReserved", "reserved"), "Admitted": True}


def ray_job(stage, job="RUNNING", **more):
    return {"jobDeploymentStatus": stage, "jobStatus": job, **more}


# For each kind and situation: spec, status, then health, reason and message.
CASES = {
    "RayCluster": {
        "new": ({}, {}, "Progressing Pending"),
        "starting": ({}, conditions(HeadPodReady=(False, "X", "pulling")), "Progressing HeadNotReady pulling"),
        "up": ({}, UP, "Healthy Ready"),
        "status not rewritten": ({}, UP | {"observedGeneration": 1}, "Healthy Ready"),
        "scaling up": ({}, UP | {"desiredWorkerReplicas": 4}, "Progressing WorkersNotReady"),
        "head lost": (
            {},
            UP | conditions(RayClusterProvisioned=True, HeadPodReady=(False, "HeadPodNotFound", "no head")),
            "Degraded HeadNotReady no head",
        ),
        "quota": ({}, conditions(ReplicaFailure=(True, "X", "over quota")), "Degraded ReplicaFailure over quota"),
        "suspended": ({"suspend": True}, conditions(HeadPodReady=False), "Suspended Suspended"),
        "old ready": (
            {},
            {"state": "ready", "availableWorkerReplicas": 1, "desiredWorkerReplicas": 1},
            "Healthy Ready",
        ),
        "old failed": ({}, {"state": "failed", "reason": "forbidden"}, "Degraded Failed forbidden"),
    },
    "RayJob": {
        "new": ({}, {}, "Progressing Pending"),
        "starting": ({}, {"jobDeploymentStatus": "Initializing"}, "Progressing Initializing"),
        "running": ({}, ray_job("Running", observedGeneration=1), "Progressing Running"),
        "retrying": ({}, ray_job("Retrying", "FAILED"), "Progressing Retrying"),
        "done": ({}, ray_job("Complete", "SUCCEEDED", message="finished"), "Succeeded Completed finished"),
        "failed": ({}, ray_job("Failed", reason="DeadlineExceeded", message="late"), "Failed DeadlineExceeded late"),
        "old failed": ({}, ray_job("Complete", "FAILED"), "Failed AppFailed"),
        "stopped": ({}, ray_job("Complete", "STOPPED"), "Failed Stopped"),
        "invalid": ({}, {"jobDeploymentStatus": "ValidationFailed"}, "Failed ValidationFailed"),
        "suspended": ({"suspend": True}, ray_job("Suspended", ""), "Suspended Suspended"),
    },
    "Workload": {
        "new": ({"active": True}, {}, "Progressing Pending"),
        "queued": (
            {},
            conditions(QuotaReserved=(False, "Pending", "no GPU quota")),
            "Progressing Pending no GPU quota",
        ),
        "no queue": ({}, conditions(QuotaReserved=(False, "Inadmissible", "none")), "Progressing Inadmissible none"),
        "checks": ({}, conditions(QuotaReserved=True), "Progressing AwaitingAdmissionChecks"),
        "admitted": ({}, conditions(**ADMITTED, Evicted=False), "Healthy Admitted reserved"),
        "preempted": ({}, conditions(**ADMITTED, Evicted=(True, "Preempted", "by x")), "Progressing Preempted by x"),
        "deactivated": ({"active": False}, {}, "Suspended Deactivated"),
        "done": (
            {"active": False},
            conditions(**ADMITTED, Finished=(True, "Succeeded", "ok")),
            "Succeeded Succeeded ok",
        ),
        "failed": ({}, conditions(**ADMITTED, Finished=(True, "Failed", "exit 1")), "Failed Failed exit 1"),
        "owner gone": ({}, conditions(**ADMITTED, Finished=(True, "OwnerNotFound", "")), "Succeeded OwnerNotFound"),
    },
    "JobSet": {
        "new": ({}, {}, "Progressing Pending"),
        "waiting": ({}, {"replicatedJobsStatus": [{"active": 1, "ready": 0}]}, "Progressing Pending"),
        "running": ({"suspend": False}, {"replicatedJobsStatus": [{"active": 1, "ready": 1}]}, "Progressing Running"),
        "suspended": ({"suspend": True}, {}, "Suspended Suspended"),
        "done": ({}, conditions(Completed=(True, "AllJobsCompleted", "ok")), "Succeeded AllJobsCompleted ok"),
        "failed": ({"suspend": True}, conditions(Failed=(True, "FailedJobs", "two")), "Failed FailedJobs two"),
    },
    "LeaderWorkerSet": {
        "new": ({"replicas": 2}, {}, "Progressing GroupsNotReady 0 of 2 groups are ready"),
        "up": ({"replicas": 2}, {"readyReplicas": 2}, "Healthy Available 2 of 2 groups are ready"),
        "at zero": ({"replicas": 0}, {}, "Healthy Available 0 of 0 groups are ready"),
        "updating": (
            {},
            conditions(UpdateInProgress=True) | {"readyReplicas": 1},
            "Progressing Updating 1 of 1 groups are ready",
        ),
    },
}


@pytest.mark.parametrize(("kind", "situation"), [(kind, situation) for kind in CASES for situation in CASES[kind]])
def test_decision_tables(kind, situation):
    spec, status, expected = CASES[kind][situation]
    one = event(VERSIONS[kind], kind, "x", spec=spec, status=status, generation=2)
    if not status:
        del one["object"]["status"]
    assert " ".join(verdict(records([one], custom_rules.load([]))["x"])[1:]).strip() == expected


@pytest.mark.parametrize(
    ("kind", "owner", "labels"),
    [
        ("RayCluster", ("ray.io/v1", "RayCluster", "x"), {}),
        ("RayJob", ("batch/v1", "Job", "x"), {"ray.io/originated-from-cr-name": "x"}),
        ("JobSet", ("batch/v1", "Job", "x-workers-0"), {"jobset.sigs.k8s.io/jobset-name": "x"}),
        ("LeaderWorkerSet", ("apps/v1", "StatefulSet", "x-0"), {"leaderworkerset.sigs.k8s.io/name": "x"}),
    ],
)
def test_a_broken_pod_is_the_cause(kind, owner, labels):
    events = [broken_pod(ownerReferences=owned_by(*owner), labels=labels), event(VERSIONS[kind], kind, "x")]
    record = records(events, custom_rules.load([]))["x"]
    assert (record["health"], blamed(record)) == ("Degraded", [("broken", "ImagePullBackOff")])


@pytest.mark.process
def test_only_the_users_rule_makes_a_root_of_a_train_jobs_job_set(folder):
    owner = owned_by("trainer.kubeflow.org/v1alpha1", "TrainJob", "x")
    job_set = event(VERSIONS["JobSet"], "JobSet", "x", ownerReferences=owner)
    assert records([job_set], custom_rules.load([])) == {}
    assert folder.lua(HEALTHY, "jobset.x-k8s.io/JobSet").records(job_set)["x"]["health"] == "Healthy"


def test_the_copies_in_cel_are_valid_and_cover_the_same_kinds(cel):
    found = custom_rules.find([str(IN_CEL)])
    assert found.mistakes == found.notes == []
    assert {tuple(rule.key.split("/")) for rule in found.rules} == set(shipped.KINDS)
    assert set(found.pod_labels) == set(shipped.POD_LABELS)


def spoken(*types, reasons=("Why",)):
    """Conditions as Kubernetes has them: each type once, with a reason."""
    one = st.tuples(st.sampled_from([True, False, "Unknown"]), st.sampled_from(reasons), st.sampled_from("abc"))
    return st.dictionaries(st.sampled_from(types), one).map(lambda found: conditions(**found)["conditions"])


def some_of(**fields):
    return st.fixed_dictionaries({}, optional=fields)


COUNT = st.integers(0, 2)
OBJECTS = {
    "RayCluster": some_of(
        conditions=spoken("ReplicaFailure", "RayClusterProvisioned", "HeadPodReady"),
        state=st.sampled_from(["ready", "failed", "suspended"]),
        reason=st.just("why"),
        **dict.fromkeys(("desiredWorkerReplicas", "readyWorkerReplicas", "availableWorkerReplicas"), COUNT),
    ),
    "RayJob": some_of(
        jobDeploymentStatus=st.sampled_from(
            ["", "Running", "Suspending", "Suspended", "Complete", "Failed", "ValidationFailed"]
        ),
        jobStatus=st.sampled_from(["RUNNING", "SUCCEEDED", "FAILED", "STOPPED"]),
        reason=st.just("Why"),
        message=st.just("said"),
    ),
    "Workload": some_of(
        conditions=spoken(
            "Finished", "Evicted", "Admitted", "QuotaReserved", reasons=("Why", "JobFinished", "WorkloadSliceReplaced")
        )
    ),
    "JobSet": some_of(
        conditions=spoken("Completed", "Suspended") | spoken("Failed", "Suspended"),
        replicatedJobsStatus=st.lists(some_of(ready=COUNT, succeeded=COUNT), max_size=2),
    ),
    "LeaderWorkerSet": some_of(conditions=spoken("UpdateInProgress", "UpgradeInProgress"), readyReplicas=COUNT),
}


@pytest.mark.process
@pytest.mark.parametrize("kind", OBJECTS)
def test_the_copy_in_cel_gives_the_same_verdicts(cel, kind):
    in_python, in_cel = custom_rules.load([]), custom_rules.load([str(IN_CEL / f"{kind}.yaml")])
    spec = some_of(suspend=st.booleans(), active=st.booleans(), replicas=COUNT)

    @given(spec, OBJECTS[kind], some_of(observedGeneration=st.integers(1, 2)))
    def compare(spec, status, observed):
        one = event(VERSIONS[kind], kind, "x", generation=2)
        one["object"] |= {"spec": spec, "status": status | observed}
        assert verdict(records([one], in_python)["x"]) == verdict(records([one], in_cel)["x"])

    compare()


def test_they_are_covered_and_need_no_thread():
    loaded = custom_rules.load([])
    assert (loaded.judge, loaded.blocks) == (None, False)
    assert all(map(loaded.covers, shipped.KINDS))
    assert not loaded.covers(("example.com", "Widget"))


@pytest.mark.process
def test_other_kinds_load_no_interpreter():
    program = (
        "import sys, statusflow, statusflow.cli.main; assert list(statusflow.replay(open(sys.argv[1])));"
        "print(sorted({'yaml', 'lupa', 'cel_expr_python'} & set(sys.modules)))"
    )
    recording = EXAMPLES / "rules" / "recording.jsonl"
    assert subprocess.check_output([sys.executable, "-c", program, recording], text=True) == "[]\n"
