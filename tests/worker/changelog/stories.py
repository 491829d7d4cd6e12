"""Seeded facts for the twin: the cases, and one namespace in which everything that can go wrong does."""

import json

from statusflow.engine.state import formats
from statusflow.engine.state.facts import Tick
from statusflow.model.times import format_time
from tests.diagnosis.story import Story, condition, replicas
from tests.support.cases import CASES, timed
from tests.support.objects import START, deployment, event, owned_by, pod
from tests.support.stages import route
from tests.worker.changelog.twin import TOPICS, MemoryLog

JOB_SET = {"jobset.sigs.k8s.io/jobset-name": "train"}
OWNERS = (
    {"of": "web"},
    {"of": "api"},
    {"of": None},
    {"of": None, "ownerReferences": owned_by("batch/v1", "Job", "train"), "labels": JOB_SET},
)


def churn(chance, count):
    """Few names, so that Pods change owners, explain two roots, and are replaced by namesakes and repeated."""
    events = []
    for _ in range(count):
        type = chance.choice(["MODIFIED"] * 3 + ["DELETED"])
        if events and chance.random() < 0.1:
            events.append(chance.choice(events))
        elif chance.random() < 0.6:
            name, waiting = chance.choice("pq"), chance.choice([None, "ErrImagePull", "CrashLoopBackOff"])
            events.append(
                pod(name, type=type, waiting=waiting, uid=name + chance.choice("112"), **chance.choice(OWNERS))
            )
        elif chance.random() < 0.5:
            name = chance.choice(["web", "api"])
            events.append(deployment(name, type=type, available=chance.randrange(2), uid=name + chance.choice("112")))
        else:
            api_version, kind = chance.choice([("batch/v1", "Job"), ("trainer.kubeflow.org/v1", "TrainJob")])
            conditions = [{"type": "Failed", "status": "True"}] * chance.randrange(2)
            uid = "uid-train" if kind == "Job" else "uid-trainjob"
            events.append(event(api_version, kind, "train", type=type, status={"conditions": conditions}, uid=uid))
    # Some come from later and later lists, as after restores, which can bring a replaced namesake back.
    epochs = ({"epoch": format_time(START + number)} for number in range(count))
    return [one | epoch if chance.random() < 0.2 else one for one, epoch in zip(events, epochs, strict=True)]


def tangle(chance, count):
    """Chains that are rewired, and Nodes, claims, Events and a Namespace that come and go under their Pods."""
    told = Story()
    owners = [told.add(kind, "x") for kind in ("JobSet", "Job", "StatefulSet", "RayCluster")]
    node, claim = told.node("node-1"), told.add("PersistentVolumeClaim", "data")
    namespace = told.add("Namespace", "ml")
    uses = {"volumes": [{"persistentVolumeClaim": {"claimName": "data"}}]}
    pods = [told.pod(name, chance.choice(owners), spec=uses).run() for name in "ppq"]
    chance.shuffle(told.events)
    del told.events[: chance.randrange(6)]

    def pod():
        return chance.choice(pods)

    def adopt(thing):
        thing.set(ownerReferences=[chance.choice(owners + pods).reference | {"controller": True}])

    steps = [
        lambda: adopt(chance.choice(owners + pods)),
        lambda: adopt(chance.choice(owners)),
        lambda: chance.choice([*owners, *pods, node, claim, namespace]).delete(),
        lambda: chance.choice([*owners, namespace]).set(labels={"team": chance.choice("ab")}),
        lambda: chance.choice(owners).set(**replicas(1, chance.randrange(2))),
        lambda: chance.choice(owners).set({"image": chance.choice("ab")}, {"conditions": [condition("Failed")]}),
        lambda: chance.choice([*owners, claim]).warn("FailedCreate", "quota"),
        lambda: claim.set(status={"phase": chance.choice(["Bound", "Pending"])}),
        lambda: node.ready(chance.choice(["True", "Unknown"])),
        lambda: pod().warn(
            *chance.choice([("FailedMount", ""), ("Unhealthy", "Liveness probe"), ("NodeNotReady", "")])
        ),
        lambda: getattr(pod(), chance.choice(["pending", "run", "fail", "restart", "terminate"]))(),
        lambda: getattr(pod(), chance.choice(["pending", "run", "fail", "restart", "terminate"]))(),
        lambda: pods.append(told.pod(chance.choice("pq"), chance.choice(owners)).run()),
    ]
    for _ in range(count):
        told.now = len(told.events)
        chance.choice(steps)()
    return told.events


def story(chance):
    """A second apart, with ticks between them. Most facts fire timers themselves; those of older releases do not."""
    (make,) = chance.choices([churn, tangle, lambda *_: timed(chance.choice(CASES))[:16]], [5, 3, 2])
    events = make(chance, chance.randrange(4, 16))
    log = MemoryLog()
    for number, one in enumerate(events):
        for shard, fact in route(
            json.dumps(one).encode(), number, clock=START + number if chance.random() < 0.8 else None
        ):
            log.append(TOPICS.facts, shard.encode(), fact)
        if chance.random() < 0.3:
            crowded = (
                {"default/ml": (*chance.choices([False, True], k=2), START + number, "", "")}
                if chance.random() < 0.2
                else {}
            )
            log.append(TOPICS.facts, None, formats.encode_fact(Tick(START + number + 0.5, {0: number + 1}, crowded)))
        if chance.random() < 0.05:
            log.append(TOPICS.facts, None, formats.encode_fact(Tick(START + number - 3, rewinds=True)))
    if chance.random() < 0.3:
        log.append(TOPICS.facts, None, formats.encode_fact(Tick(START + 1000, {0: len(events)})))
    return log
