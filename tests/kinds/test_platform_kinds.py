"""The decision tables of Volcano, Ray Serve, Spark and other custom kinds. The objects are model-written."""

import json

import pytest

from statusflow import custom_rules
from statusflow.ingest.envelopes.decode import decode
from statusflow.kinds.activity import Activity
from statusflow.kinds.registry import BUILT_IN
from tests.custom_rules.support import conditions, records, verdict
from tests.support.objects import CREATED, event

TYPES = {
    "llmisvc": ("serving.kserve.io/v1alpha2", "LLMInferenceService"),
    "rayservice": ("ray.io/v1", "RayService"),
    "raycluster": ("ray.io/v1", "RayCluster"),
    "rayjob": ("ray.io/v1", "RayJob"),
    "vcjob": ("batch.volcano.sh/v1alpha1", "Job"),
    "volcano group": ("scheduling.volcano.sh/v1beta1", "PodGroup"),
    "coscheduling group": ("scheduling.x-k8s.io/v1alpha1", "PodGroup"),
    "spark": ("sparkoperator.k8s.io/v1beta2", "SparkApplication"),
    "notebook": ("kubeflow.org/v1", "Notebook"),
    "rollout": ("argoproj.io/v1alpha1", "Rollout"),
    "jobset": ("jobset.x-k8s.io/v1alpha2", "JobSet"),
    "lws": ("leaderworkerset.x-k8s.io/v1", "LeaderWorkerSet"),
    "workload": ("kueue.x-k8s.io/v1beta2", "Workload"),
}
READY = conditions(Ready=True)
STOP_SERVICE = {"annotations": {"serving.kserve.io/stop": "True"}}
STOP_NOTEBOOK = {"annotations": {"kubeflow-resource-stopped": CREATED}}
FOUR_PODS = {"spec": {"tasks": [{"replicas": 1}, {"replicas": 3}]}}
TRACEBACK = "The constructor failed 3 times:\n  File model.py\nValueError: no such model\n"


def made(type, status=None, name="x", **more):
    return event(*TYPES[type], name, status=status, **({"generation": 2} | more))


def serve(status, message="", cluster="a", role="active", **deployments):
    parts = {name: {"status": state, "message": text} for name, (state, text) in deployments.items()}
    applications = {"chat": {"status": status, "message": message, "serveDeploymentStatuses": parts}}
    return {f"{role}ServiceStatus": {"rayClusterName": cluster, "applicationStatuses": applications}}


def volcano(phase, **counts):
    return {"state": {"phase": phase}, **counts}


def spark(state, message=""):
    return {"applicationState": {"state": state, "errorMessage": message}}


def rollout(phase, message="", current="a", **more):
    hashes = {"currentPodHash": current, "stableRS": "a"}
    return {"phase": phase, "message": message, "observedGeneration": "2", **hashes, **more}


# For each kind and situation: its status, any other fields, and then the record's status, health, reason and message.
VERDICTS = {
    "llmisvc": {
        "new": ({}, {}, "NotReady Progressing Pending"),
        "loading": (conditions(Ready=(False, "Few", "none is up")), {}, "NotReady Progressing Few none is up"),
        "up": (READY | {"observedGeneration": 2}, {}, "Ready Healthy Ready"),
        "edited": (
            READY | {"observedGeneration": 1},
            {},
            "Ready Progressing GenerationNotObserved The controller has yet to see generation 2",
        ),
        "edited into a bad config": (
            conditions(Ready=True, PresetsCombined=(False, "ConfigNotFound", "no gpu-preset")),
            {},
            "Ready Degraded ConfigNotFound no gpu-preset",
        ),
        "past its deadline": (
            conditions(Ready=(False, "ProgressDeadlineExceeded")),
            {},
            "NotReady Degraded ProgressDeadlineExceeded",
        ),
        "stopped": (READY, STOP_SERVICE, "Stopped Suspended Stopped The service is stopped"),
        "started again": (
            conditions(Ready=(False, "Stopped"), PresetsCombined=(False, "Stopped")),
            {},
            "NotReady Progressing Stopped",
        ),
    },
    "rayservice": {
        "new": ({}, {}, "NotReady Progressing Pending"),
        "starting": (
            conditions(Ready=(False, "Initializing")) | serve("DEPLOYING", role="pending"),
            {},
            "NotReady Progressing Initializing",
        ),
        "up": (READY | serve("RUNNING"), {}, "Ready Healthy Ready"),
        "up, without conditions": ({"serviceStatus": "Running"}, {}, "Ready Healthy Ready"),
        "redeploying": (READY | serve("DEPLOYING"), {}, "Ready Progressing Deploying Not yet running: chat"),
        "upgrading": (
            READY | serve("RUNNING") | serve("DEPLOYING", cluster="b", role="pending"),
            {},
            "Ready Progressing Upgrading Moving to b",
        ),
        "a failed upgrade": (
            READY | serve("RUNNING") | serve("DEPLOY_FAILED", "no module", cluster="b", role="pending"),
            {},
            "Ready Degraded DeployFailed Serve application chat: no module",
        ),
        "a traceback": (
            serve("UNHEALTHY", "see Model", Api=("HEALTHY", "fine"), Model=("UNHEALTHY", TRACEBACK)),
            {},
            "NotReady Degraded ApplicationUnhealthy Serve application chat: Model: "
            "The constructor failed 3 times: ... ValueError: no such model",
        ),
        "no message": (
            serve("UNHEALTHY"),
            {},
            "NotReady Degraded ApplicationUnhealthy Serve application chat: UNHEALTHY",
        ),
        "invalid": (conditions(Ready=(False, "ValidationFailed", "no")), {}, "NotReady Degraded ValidationFailed no"),
        "too slow": (conditions(Ready=(False, "InitializingTimeout")), {}, "NotReady Degraded InitializingTimeout"),
        "suspended": (
            serve("UNHEALTHY"),
            {"spec": {"suspend": True}},
            "Suspended Suspended Suspended The service is suspended",
        ),
    },
    "vcjob": {
        "new": ({}, {}, "Pending Progressing Pending"),
        "running": (volcano("Running", running=4), {}, "Running Progressing Running"),
        "retrying": (volcano("Restarting", failed=1, retryCount=1), {}, "Restarting Progressing Restarting"),
        "done": (volcano("Completed"), {}, "Completed Succeeded Completed"),
        "failed": (volcano("Failed", failed=1, retryCount=3), {}, "Failed Failed Failed Failed Pods: 1, retries: 3"),
        "terminated": (volcano("Terminated"), {}, "Terminated Failed Terminated Failed Pods: 0, retries: 0"),
        "pausing": (volcano("Aborting"), {}, "Aborting Suspended Aborting"),
        "paused": (volcano("Aborted"), {}, "Aborted Suspended Aborted"),
        "giving up": (volcano("Aborting", failed=1), {}, "Aborting Progressing Aborting"),
        "given up": (volcano("Aborted", failed=1), {}, "Aborted Failed Aborted Failed Pods: 1, retries: 0"),
        "a later release": (volcano("Moving"), {}, "Unknown Unknown UnknownPhase The phase is Moving"),
    },
    "volcano group": {
        "new": ({}, {}, "Pending Progressing Pending"),
        "in the queue": ({"phase": "Inqueue"}, {}, "Inqueue Progressing Inqueue"),
        "too big": (
            {"phase": "Pending"} | conditions(Unschedulable=(True, "NotEnoughResources", "no room")),
            {},
            "Pending Progressing Unschedulable no room",
        ),
        "running": ({"phase": "Running"} | conditions(Unschedulable=True), {}, "Running Healthy Running"),
        "done": ({"phase": "Completed"}, {}, "Completed Succeeded Completed"),
    },
    "coscheduling group": {
        "new": (
            {},
            {"spec": {"minMember": 4}},
            "Pending Progressing NotEnoughPods The gang needs 4 Pods, and fewer exist",
        ),
        "starting": (
            {"phase": "Scheduling", "running": 1},
            {"spec": {"minMember": 4}},
            "Scheduling Progressing Scheduling 1 of the 4 Pods that it needs run",
        ),
        "running": ({"phase": "Running"}, {}, "Running Healthy Running"),
        "done": ({"phase": "Finished"}, {}, "Finished Succeeded Finished"),
        "after a retry": (
            {"phase": "Failed"},
            {},
            "Failed Unknown PodFailed A Pod failed, and the group is no longer followed",
        ),
    },
    "spark": {
        "new": ({}, {}, "NEW Progressing Pending"),
        "running": (spark("RUNNING"), {}, "RUNNING Progressing Running"),
        "not submitted": (spark("SUBMISSION_FAILED", "no"), {}, "SUBMISSION_FAILED Progressing SubmissionFailed no"),
        "before a retry": (spark("FAILING", "exit 1"), {}, "FAILING Progressing Failing exit 1"),
        "failed": (spark("FAILED", "exit 1"), {}, "FAILED Failed ApplicationFailed exit 1"),
        "done": (spark("COMPLETED"), {}, "COMPLETED Succeeded Completed"),
        "suspended": (spark("SUSPENDED"), {}, "SUSPENDED Suspended Suspended"),
        "a later release": (spark("MOVING"), {}, "Unknown Unknown UnknownPhase The phase is MOVING"),
    },
    "notebook": {
        "new": ({}, {}, "Waiting Progressing Pending"),
        "no room": (
            conditions(Ready=False, PodScheduled=(False, "Unschedulable", "no GPU")),
            {},
            "Waiting Progressing Unschedulable no GPU",
        ),
        "up": ({"readyReplicas": 1}, {}, "Ready Healthy Ready"),
        "culled": ({"readyReplicas": 1}, STOP_NOTEBOOK, "Stopped Suspended Stopped The notebook is stopped"),
    },
    "rollout": {
        "new": ({}, {}, "Progressing Progressing GenerationNotObserved The controller has yet to see generation 2"),
        "up": (rollout("Healthy"), {}, "Healthy Healthy Available"),
        "edited": (
            rollout("Healthy", observedGeneration="1"),
            {},
            "Progressing Progressing GenerationNotObserved The controller has yet to see generation 2",
        ),
        "updating": (rollout("Progressing", "more", current="b"), {}, "Progressing Progressing Updating more"),
        "a Pod short": (rollout("Progressing"), {}, "Progressing Progressing ReplicasUnavailable"),
        "at a step": (
            rollout("Paused", pauseConditions=[{"reason": "CanaryPauseStep"}]),
            {},
            "Paused Suspended CanaryPauseStep The rollout is paused",
        ),
        "paused": (rollout("Paused"), {"spec": {"paused": True}}, "Paused Suspended Paused The rollout is paused"),
        "aborted, and scaled since": (
            rollout("Degraded", "RolloutAborted: metric: too slow", observedGeneration="1"),
            {},
            "Degraded Degraded RolloutAborted metric: too slow",
        ),
        "without phases": (
            {"currentPodHash": "a"} | conditions(Available=True),
            {},
            "Healthy Healthy Available",
        ),
    },
}


def rows(table):
    return [
        pytest.param(type, *row, id=f"{type}: {situation}") for type in table for situation, row in table[type].items()
    ]


@pytest.mark.parametrize(("type", "status", "more", "expected"), rows(VERDICTS))
def test_verdicts(type, status, more, expected):
    assert " ".join(verdict(records([made(type, status, **more)], custom_rules.load([]))["x"])).strip() == expected


SERVES = {"wants_to_serve": True, "serving": True}
DOWN = {"wants_to_serve": True, "serving": False}
ACTIVITIES = {
    "llmisvc": {
        "few replicas left": (conditions(Ready=False, RouterReady=True), {}, Activity(**DOWN, pods_decide=True)),
        "no route": (conditions(Ready=False, RouterReady=False), {}, Activity(**DOWN)),
        "stopped": ({}, STOP_SERVICE, Activity(serving=False, pods_decide=True)),
        "at zero": (READY, {"spec": {"replicas": 0}}, Activity(serving=True, pods_decide=True)),
    },
    "rayservice": {
        "upgrading": (READY | serve("RUNNING") | serve("DEPLOYING", role="pending"), {}, Activity(**SERVES)),
        "no endpoint": (conditions(Ready=False) | {"serviceStatus": "Running"}, {}, Activity(**DOWN)),
    },
    "raycluster": {
        "a worker short": (
            conditions(HeadPodReady=True) | {"desiredWorkerReplicas": 3, "readyWorkerReplicas": 2},
            {},
            Activity(**SERVES, unready_replicas=1, lacks_pods=False),
        ),
        "over quota": (
            conditions(ReplicaFailure=True),
            {},
            Activity(**DOWN, unready_replicas=1, lacks_pods=True),
        ),
    },
    "rayjob": {
        "not yet submitted": ({"jobDeploymentStatus": "Running"}, {}, Activity(idle=True)),
        "running": ({"jobDeploymentStatus": "Running", "jobStatus": "RUNNING"}, {}, Activity()),
        "interactive": ({"jobDeploymentStatus": "Waiting"}, {}, Activity(paused=True)),
    },
    "vcjob": {
        "a Pod short": (volcano("Pending", pending=3), FOUR_PODS, Activity(lacks_pods=True, idle=True)),
        "running": (volcano("Running", running=3, succeeded=1), FOUR_PODS, Activity(lacks_pods=False)),
        "paused": (volcano("Aborted"), FOUR_PODS, Activity(lacks_pods=False, idle=True)),
    },
    "notebook": {
        "up": ({"readyReplicas": 1}, {}, Activity(**SERVES, ready_replicas=1, unready_replicas=0)),
        "culled": ({}, STOP_NOTEBOOK, Activity(serving=False, ready_replicas=0, unready_replicas=0)),
    },
    "rollout": {
        "updating": (
            rollout("Progressing", current="b"),
            {},
            Activity(**DOWN, rolling=True, ready_replicas=0, unready_replicas=1),
        ),
        "restarting": (
            rollout("Progressing"),
            {"spec": {"restartAt": CREATED}},
            Activity(**DOWN, rolling=True, ready_replicas=0, unready_replicas=1),
        ),
        "down": (
            rollout("Progressing", restartedAt=CREATED),
            {"spec": {"replicas": 3, "restartAt": CREATED}},
            Activity(**DOWN, ready_replicas=0, unready_replicas=3),
        ),
    },
    "jobset": {
        "between Jobs": ({"replicatedJobsStatus": [{"succeeded": 1}, {}]}, {}, Activity(idle=True)),
        "running": ({"replicatedJobsStatus": [{"succeeded": 1}, {"active": 1}]}, {}, Activity()),
    },
    "lws": {
        "updating": (
            conditions(UpdateInProgress=True) | {"readyReplicas": 1},
            {"spec": {"replicas": 2}},
            Activity(**SERVES, rolling=True, ready_replicas=1, unready_replicas=1),
        ),
    },
}


@pytest.mark.parametrize(("type", "status", "more", "expected"), rows(ACTIVITIES))
def test_activities(type, status, more, expected):
    (decoded,) = decode(json.dumps(made(type, status, **more)).encode())
    assert BUILT_IN[decoded.group_kind].activity(decoded) == expected


@pytest.mark.parametrize("type", TYPES)
def test_fields_of_the_wrong_type_read_as_absent(type):
    fields = ("conditions", "state", "phase", "applicationState", "activeServiceStatus", "tasks", "admissionChecks")
    wrong = dict.fromkeys(fields, 7) if type in VERDICTS else {"tasks": 7, "admissionChecks": 7}
    found = [records([made(type, fields, spec=fields)], custom_rules.load([]))["x"] for fields in (wrong, {})]
    assert verdict(found[0]) == verdict(found[1])
