"""What Workloads, PodGroups and Pods tell the custom kinds above them. The objects are model-written."""

import pytest

from statusflow import custom_rules
from statusflow.model.times import format_time
from tests.custom_rules.support import blamed, conditions
from tests.kinds.test_platform_kinds import READY, TYPES, made, rollout, serve, spark, volcano
from tests.support.objects import CREATED, START, Replayed, event, owned_by, pod

AN_HOUR = 3600
NO_QUOTA = {"QuotaReserved": (False, "Pending", "no quota")}
ADMITTED = {"QuotaReserved": True, "Admitted": True}


class Story:
    """The events, then silence until `until`."""

    def __init__(self, *events, until=30):
        timed = [{"time": CREATED} | one for one in events]
        replayed = Replayed([*timed, event("v1", "Service", "clock", at=until)], rules=custom_rules.load([]))
        assert not replayed.rejected
        self.records = {record["resource"]["name"]: record for record in replayed.current.values()}
        self.root = self.records["x"]
        self.stuck = {one["data"]["resource"]["name"] for one in replayed.changes if one["type"].endswith(".stuck")}
        self.healths = {one["data"]["health"] for one in replayed.changes if one["data"]["resource"]["name"] == "x"}


def of(type, name="x"):
    return {"ownerReferences": owned_by(*TYPES[type], name)}


def of_apps(kind, name):
    return {"ownerReferences": owned_by("apps/v1", kind, name)}


def suspended_job():
    return event("batch/v1", "Job", "x", spec={"suspend": True}, status=conditions(Suspended=True))


def workload(status, **more):
    return made("workload", status, "w", **({"ownerReferences": owned_by("batch/v1", "Job", "x")} | more))


def unready(one):
    one["object"]["status"]["conditions"] = [{"type": "Ready", "status": "False", "lastTransitionTime": one["time"]}]
    one["object"]["status"]["containerStatuses"][0]["ready"] = False
    return one


def warning(about, reason, message):
    body = about["object"]
    involved = {"apiVersion": body["apiVersion"], "kind": body["kind"]} | body["metadata"]
    found = event("v1", "Event", "warning")
    found["object"] |= {"involvedObject": involved, "type": "Warning", "reason": reason, "message": message}
    return found


CHECKS = [{"name": "nodes", "state": "Pending", "message": "scaling up"}, {"name": "budget", "state": "Ready"}]
WORKLOADS = {
    "new": ({}, {}, []),
    "admitted": (conditions(**ADMITTED), {}, []),
    "over quota": (conditions(**NO_QUOTA), {}, ["Pending: no quota"]),
    "awaiting a check": (
        conditions(QuotaReserved=True) | {"admissionChecks": CHECKS},
        {},
        ["AwaitingAdmissionChecks: nodes: scaling up"],
    ),
    "just evicted": (
        conditions(QuotaReserved=(False, "Pending", "by y"), Evicted=(True, "Preempted", "by y")),
        {},
        ["Preempted: by y"],
    ),
    "queued again": (
        conditions(**NO_QUOTA, Evicted=(True, "Preempted", "by y")),
        {},
        ["Preempted: by y", "Pending: no quota"],
    ),
    "deactivated": (conditions(**NO_QUOTA), {"spec": {"active": False}}, ["Deactivated: The Workload is deactivated"]),
    "on hold": (conditions(QuotaReserved=(False, "OnHold")), {}, []),
    "being deleted": (conditions(**NO_QUOTA), {"deletionTimestamp": CREATED}, []),
    "finished": (conditions(**NO_QUOTA, Finished=(True, "Succeeded")), {}, []),
    "not started": (conditions(Finished=(True, "FailedToStart", "conflict")), {}, ["FailedToStart: conflict"]),
}


def told(record):
    return [f"{cause['reason']}: {cause['message']}" for cause in record["causes"]]


@pytest.mark.parametrize(("status", "more", "expected"), WORKLOADS.values(), ids=WORKLOADS)
def test_what_a_workload_tells_its_job(status, more, expected):
    assert told(Story(suspended_job(), workload(status, **more)).root) == expected


@pytest.mark.parametrize("type", ["jobset", "rayjob", "vcjob", "spark"])
@pytest.mark.parametrize("status", [conditions(**NO_QUOTA), {}], ids=["refused", "behind the head"])
def test_neither_a_held_job_nor_its_workload_becomes_stuck(type, status):
    story = Story(made(type), workload(status, **of(type)), until=AN_HOUR)
    assert (story.root["health"], story.stuck) == ("Suspended", set())


@pytest.mark.parametrize("type", ["jobset", "rayjob", "vcjob", "spark"])
def test_an_admitted_job_that_never_starts_becomes_stuck(type):
    assert Story(made(type), workload(conditions(**ADMITTED), **of(type)), until=AN_HOUR).stuck == {"x"}


def test_a_workload_explains_a_leader_worker_set_that_is_not_its_controller():
    owner = of("lws")["ownerReferences"][0] | {"controller": False}
    story = Story(made("lws"), workload(conditions(**NO_QUOTA), ownerReferences=[owner]))
    assert (story.root["health"], told(story.root)) == ("Progressing", ["Pending: no quota"])


def gang(phase, message=None, reason="NotEnoughResources", placed_at=None):
    said = [("Unschedulable", 10, reason, message)] if message else []
    said += [("Scheduled", placed_at, "", "")] if placed_at else []
    fields = ("type", "lastTransitionTime", "reason", "message")
    rows = [dict(zip(fields, (type, format_time(START + at), *more), strict=True)) for type, at, *more in said]
    return {"phase": phase, "conditions": [row | {"status": "True"} for row in rows]}


NO_ROOM = "2/4 tasks in gang unschedulable"
GANGS = {
    "new": ({}, []),
    "left out of the queue": (gang("Pending"), ["NotEnqueued: The queue research has not admitted the gang"]),
    "let into the queue": (gang("Inqueue"), []),
    "before its Pods exist": (gang("Inqueue", "4/0 tasks in gang unschedulable"), []),
    "while its Pods are created": (gang("Inqueue", "Not enough valid tasks", "NotEnoughTasks"), []),
    "without room": (gang("Inqueue", NO_ROOM), [f"Unschedulable: {NO_ROOM}"]),
    "running after a wait": (gang("Running", NO_ROOM), []),
    "restarting after a wait": (gang("Pending", NO_ROOM, placed_at=20), []),
    "without room after a run": (gang("Unknown", NO_ROOM, placed_at=5), [f"Unschedulable: {NO_ROOM}"]),
}


@pytest.mark.parametrize(("status", "expected"), GANGS.values(), ids=GANGS)
def test_what_volcanos_pod_group_tells_its_job(status, expected):
    group = made("volcano group", status, "g", spec={"minMember": 4, "queue": "research"}, **of("vcjob"))
    root = Story(made("vcjob"), group).root
    assert (root["health"], told(root)) == ("Progressing", expected)


def test_a_pod_group_that_is_created_pending_tells_nothing():
    assert told(Story(made("rayjob"), made("volcano group", gang("Pending"), "g", **of("rayjob"))).root) == []


def test_a_job_whose_gang_does_not_fit_becomes_stuck():
    group = made("volcano group", gang("Inqueue", NO_ROOM), "g", **of("vcjob"))
    assert "x" in Story(made("vcjob"), group, until=AN_HOUR).stuck


def test_a_pod_group_explains_the_pod_that_owns_it():
    lone = event("v1", "Pod", "x", status={"phase": "Pending"})
    group = made("volcano group", gang("Inqueue", NO_ROOM), "g", ownerReferences=owned_by("v1", "Pod", "x"))
    assert blamed(Story(lone, group).root) == [("g", "Unschedulable")]


@pytest.mark.parametrize(
    ("phase", "running", "expected"),
    [("Pending", 0, []), ("Scheduling", 2, []), ("Running", 4, []), ("Pending", 2, [("g", "GangIncomplete")])],
)
def test_what_a_coscheduling_pod_group_tells_its_job(phase, running, expected):
    group = made("coscheduling group", {"phase": phase, "running": running}, "g", **of("spark"))
    assert blamed(Story(made("spark"), group).root) == expected


def test_a_volcano_job_that_cannot_create_its_pods_says_why():
    job = made("vcjob", volcano("Pending"), spec={"tasks": [{"replicas": 2}]})
    story = Story(job, warning(job, "FailedCreate", "exceeded quota"), until=120)
    assert told(story.root) == ["FailedCreate: exceeded quota"]


def test_a_ray_service_whose_cluster_cannot_create_its_head_says_why():
    cluster = made("raycluster", conditions(ReplicaFailure=True), "c", **of("rayservice"))
    story = Story(made("rayservice"), cluster, warning(cluster, "FailedToCreateHeadPod", "exceeded quota"), until=120)
    assert told(story.root) == ["FailedToCreateHeadPod: exceeded quota"]


def test_a_ray_services_applications_follow_its_pods():
    story = Story(
        made("rayservice", READY | serve("UNHEALTHY")),
        made("raycluster", {}, "c", **of("rayservice")),
        pod("worker", of=None, waiting="CrashLoopBackOff", **of("raycluster", "c")),
    )
    assert blamed(story.root) == [("worker", "CrashLoopBackOff"), ("x", "ApplicationUnhealthy")]


def executor(**more):
    labels = {"sparkoperator.k8s.io/app-name": "x"}
    return pod("broken", of=None, labels=labels, ownerReferences=owned_by("v1", "Pod", "driver"), **more)


BROKEN = {"of": None, "waiting": "ImagePullBackOff"}
BELOW = {
    "vcjob": lambda: [pod("broken", **BROKEN, **of("vcjob"))],
    "spark": lambda: [pod("driver", of=None, **of("spark")), executor(waiting="ImagePullBackOff")],
    "notebook": lambda: [
        event("apps/v1", "StatefulSet", "s", **of("notebook")),
        pod("broken", **BROKEN, **of_apps("StatefulSet", "s")),
    ],
    "rollout": lambda: [
        event("apps/v1", "ReplicaSet", "r", **of("rollout")),
        pod("broken", **BROKEN, **of_apps("ReplicaSet", "r")),
    ],
    "llmisvc": lambda: [
        made("lws", {}, "l", **of("llmisvc")),
        pod("broken", **BROKEN, labels={"leaderworkerset.sigs.k8s.io/name": "l"}, **of_apps("StatefulSet", "l-0")),
    ],
}


@pytest.mark.parametrize("type", BELOW)
def test_a_broken_pod_reaches_the_top_once(type):
    root = Story(made(type), *BELOW[type]()).root
    assert (root["health"], blamed(root), root["causes_total"]) == ("Degraded", [("broken", "ImagePullBackOff")], 1)


def test_an_executor_that_fails_is_no_alarm():
    failed = executor()
    failed["object"]["status"] = {"phase": "Failed"}
    story = Story(made("spark", spark("RUNNING")), pod("driver", of=None, **of("spark")), failed, until=AN_HOUR)
    assert (story.healths, story.stuck, blamed(story.root)) == ({"Progressing"}, set(), [("broken", "PodFailed")])


def part(name, deployment, at=0, **labels):
    known = {"app.kubernetes.io/name": "x", "app.kubernetes.io/part-of": "llminferenceservice"}
    return pod(name, of=deployment, at=at, labels=known | {"pod-template-hash": "abc"} | labels)


SERVER = {"kserve.io/component": "workload"}


@pytest.mark.parametrize(
    ("left", "health", "available"),
    [
        (SERVER, "Progressing", True),
        ({}, "Degraded", False),
        (SERVER | {"llm-d.ai/role": "prefill"}, "Degraded", False),
    ],
    ids=["another server", "the scheduler", "a prefill server"],
)
def test_an_llm_inference_service_serves_only_while_a_model_server_is_left(left, health, available):
    story = Story(
        made("llmisvc", READY),
        *(event("apps/v1", "Deployment", name, **of("llmisvc")) for name in ("main", "other")),
        part("server", "main", **SERVER),
        part("left", "other", **left),
        unready(part("server", "main", at=100, **SERVER)),
        made("llmisvc", conditions(Ready=False), at=100),
        until=200,
    )
    assert (story.root["health"], story.root["available"]) == (health, available)


@pytest.mark.parametrize(
    ("type", "up", "down"),
    [
        ("notebook", {"readyReplicas": 1}, {}),
        ("rollout", rollout("Healthy", readyReplicas=1), rollout("Progressing")),
        ("rayservice", READY, conditions(Ready=(False, "ZeroServeEndpoints"))),
        ("lws", {"readyReplicas": 1}, {}),
    ],
)
def test_an_outage_is_degraded_and_a_slow_start_is_not(type, up, down):
    out, starting = Story(made(type, up), made(type, down, at=100), until=200), Story(made(type, down), until=200)
    assert (out.root["health"], out.root["available"]) == ("Degraded", False)
    assert (starting.healths, starting.root["available"]) == ({"Progressing"}, None)


def test_a_notebook_that_is_started_again_has_no_outage():
    story = Story(
        made("notebook", {"readyReplicas": 1}),
        made("notebook", at=100, annotations={"kubeflow-resource-stopped": CREATED}),
        made("notebook", at=200),
        until=600,
    )
    assert story.healths == {"Healthy", "Suspended", "Progressing"}


def test_a_notebook_that_restarts_for_an_edit_has_no_outage():
    story = Story(
        made("notebook", {"readyReplicas": 1}),
        made("notebook", {"readyReplicas": 1}, at=100, generation=3),
        made("notebook", at=102, generation=3),
        until=600,
    )
    assert story.healths == {"Healthy", "Progressing"}
