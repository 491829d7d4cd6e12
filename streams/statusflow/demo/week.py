"""The week before the story, so that the timeline and the report have something to show. Every name is invented."""

import random
from collections.abc import Iterator
from typing import Any

from statusflow.demo.author import Author, Beat, Json, condition, holding, owned_by
from statusflow.model.times import format_time

MINUTE, HOUR, DAY = 60, 3600, 86400
RUNNING: Json = {"running": {}}

_SERVICES = {"nlp": "summarizer", "search": "embedder", "speech": "voices", "vision": "captioner"}
_DEPLOYED = {
    ("speech", 2): DAY + 5 * HOUR,
    ("vision", 2): 4 * DAY + 2 * HOUR,
    ("nlp", 2): 6 * DAY + 9 * HOUR,
    ("nlp", 3): 6 * DAY + 10 * HOUR + 35 * MINUTE,
}
"""When each team's service got each later generation."""
_JOBS = {"ads": ("ctr", 2), "nlp": ("distill", 8), "speech": ("asr", 4), "vision": ("segment", 4)}
"""Each team's daily training job, and the GPUs of each of its two workers."""
_JOB = "kubeflow.org/v1/PyTorchJob"
_LOST_NODE, _BAD_NODE = "gpu-5", "gpu-6"
_BROKEN_GPU = (134, "Error", "CUDA error: uncorrectable ECC error encountered")
_FAILURES = {
    ("vision", 1): _BROKEN_GPU,
    ("nlp", 3): _BROKEN_GPU,
    ("speech", 6): _BROKEN_GPU,
    ("ads", 2): (137, "OOMKilled", ""),
    ("ads", 4): (137, "OOMKilled", ""),
    ("speech", 4): (1, "Error", "FileNotFoundError: /data/manifest.json"),
}
"""The exit of each job that fails, by team and day."""

Timed = tuple[int, Beat]


class Week:
    def __init__(self, now: float) -> None:
        self.start = int(now) - 7 * DAY
        self._author, self._chance = Author(), random.Random(7)
        jobs = (beat for day in range(7) for team in _JOBS for beat in self._training(team, day))
        beats = [*self._opening(), *self._rollouts(), *self._crashes(), *self._lost_node(), *jobs]
        self.beats = [(self.start + after, beat) for after, beat in sorted(beats, key=lambda timed: timed[0])]
        """The beats in order, each with its time."""
        for version, event in enumerate(event for _, beat in self.beats for event in beat):
            event["object"]["metadata"]["resourceVersion"] = str(version + 1)

    def survivors(self) -> Beat:
        """Returns the objects that still exist at the end of the week."""
        last = {event["object"]["metadata"]["uid"]: event for _, beat in self.beats for event in beat}
        return [event for event in last.values() if event["type"] != "DELETED"]

    def _opening(self) -> Iterator[Timed]:
        yield 0, [self._node(_LOST_NODE, True, 0)]
        for team in _SERVICES:
            yield 0, [self._server(team, 1, RUNNING), self._service(team, 1)]

    def _rollouts(self) -> Iterator[Timed]:
        """Two rollouts succeed. A third brings an image that crashes, and a fourth replaces that image."""
        for team in ("speech", "vision"):
            at = _DEPLOYED[team, 2]
            yield at, [self._service(team, 2, pods=2)]
            yield at + 3 * MINUTE, self._rolled_out(team, 1, 2)
        at, fixed, pulling = _DEPLOYED["nlp", 2], _DEPLOYED["nlp", 3], {"waiting": {"reason": "ContainerCreating"}}
        yield at, [self._service("nlp", 2, pods=2), self._server("nlp", 2, pulling)]
        yield at + 2 * MINUTE, [self._crashing("nlp", 2, at + 2 * MINUTE, "Error", 1, "KeyError: 'rope_scaling'")]
        yield fixed, [self._service("nlp", 3, pods=2), _deleted(self._server("nlp", 2, pulling))]
        yield fixed + 3 * MINUTE, self._rolled_out("nlp", 1, 3)

    def _crashes(self) -> Iterator[Timed]:
        for at, minutes in ((2 * DAY + 7 * HOUR, 25), (5 * DAY + 8 * HOUR, 70), (6 * DAY + 20 * HOUR, 40)):
            yield at, [self._crashing("search", 1, at, "OOMKilled", 137), self._service("search", 1, ready=0)]
            yield at + minutes * MINUTE, [self._server("search", 1, RUNNING), self._service("search", 1)]

    def _lost_node(self) -> Iterator[Timed]:
        for at, is_up in ((6 * DAY + 14 * HOUR, False), (6 * DAY + 15 * HOUR, True)):
            yield at, [self._node(_LOST_NODE, is_up, at)]
            for team in ("speech", "vision"):
                yield at, [self._server(team, 2, RUNNING, lost=not is_up), self._service(team, 2, ready=int(is_up))]

    def _training(self, team: str, day: int) -> Iterator[Timed]:
        (stem, gpus), failure, chance = _JOBS[team], _FAILURES.get((team, day)), self._chance
        name, created = f"{stem}-{day + 1:03}", day * DAY + chance.randrange(HOUR, 12 * HOUR)
        started = created + chance.randrange(MINUTE, 5 * gpus * MINUTE)
        ended = started + chance.randrange(3 * HOUR, 8 * HOUR)

        def job(state: str) -> Json:
            self._author.created = format_time(self.start + created)
            status = {"conditions": [condition(state, True, f"PyTorchJob{state}")]}
            return self._author.event(_JOB, f"{team}/{name}", {}, status, labels={"team": team})

        def worker(rank: int, state: Json) -> Json:
            self._author.created = format_time(self.start + created)
            node = _BAD_NODE if rank and failure is _BROKEN_GPU else f"gpu-{7 + (day + rank) % 4}"
            path, owner = f"{team}/{name}-worker-{rank}", owned_by(_JOB, name)
            return holding(gpus, self._author.pod(path, "pytorch", state, node=node, ownerReferences=owner))

        yield created, [job("Suspended")]  # it waits in a queue
        yield started, [worker(0, RUNNING), worker(1, RUNNING), job("Running")]
        if failure:
            yield ended, [worker(1, self._exit(ended, failure[1], failure[0], failure[2]))]
            yield ended + 5, [worker(0, self._exit(ended + 5, "Error", 1, "NCCL error: remote process exited"))]
        outcome = "Failed" if failure else "Succeeded"
        yield ended + 6, [job(outcome)]
        yield ended + 2 * HOUR, [_deleted(one) for one in (job(outcome), worker(0, RUNNING), worker(1, RUNNING))]

    def _service(self, team: str, generation: int, *, pods: int = 1, ready: int = 1) -> Json:
        self._author.created, name = format_time(self.start - 30 * DAY), _SERVICES[team]
        containers = [{"name": "server", "image": f"registry.example.com/{name}:2.{generation}"}]
        spec = {"replicas": 1, "template": {"spec": {"containers": containers}}}
        status = {"observedGeneration": generation, "replicas": pods, "updatedReplicas": 1}
        status |= {"readyReplicas": ready, "availableReplicas": ready}
        more: Json = {"generation": generation, "labels": {"team": team}}
        return self._author.event("apps/v1/Deployment", f"{team}/{name}", spec, status, **more)

    def _server(self, team: str, generation: int, state: Json, **more: Any) -> Json:
        self._author.created, hash = (
            format_time(self.start + _DEPLOYED.get((team, generation), -DAY)),
            f"7f{generation}c",
        )
        maker, node = f"{_SERVICES[team]}-{hash}", _LOST_NODE if team in ("speech", "vision") else "gpu-1"
        more |= {"labels": {"pod-template-hash": hash}, "ownerReferences": owned_by("apps/v1/ReplicaSet", maker)}
        return holding(1, self._author.pod(f"{team}/{maker}-k2p", "server", state, node=node, **more))

    def _rolled_out(self, team: str, old: int, new: int) -> Beat:
        return [self._server(team, new, RUNNING), self._service(team, new), _deleted(self._server(team, old, RUNNING))]

    def _crashing(self, team: str, generation: int, at: int, reason: str, code: int, message: str = "") -> Json:
        pod = self._server(team, generation, {"waiting": {"reason": "CrashLoopBackOff"}})
        status = pod["object"]["status"]
        status["phase"] = "Running"
        status["containerStatuses"][0] |= {"restartCount": 3, "lastState": self._exit(at, reason, code, message)}
        return pod

    def _exit(self, at: int, reason: str, code: int, message: str) -> Json:
        finished = format_time(self.start + at)
        return {"terminated": {"reason": reason, "exitCode": code, "message": message, "finishedAt": finished}}

    def _node(self, name: str, is_up: bool, at: int) -> Json:
        self._author.created = format_time(self.start - 30 * DAY)
        silent = condition("Ready", None, "NodeStatusUnknown", "Kubelet stopped posting node status.")
        ready = condition("Ready", True, "KubeletReady") if is_up else silent
        status = {"conditions": [ready | {"lastTransitionTime": format_time(self.start + at)}]}
        return self._author.event("v1/Node", name, {}, status)


def _deleted(event: Json) -> Json:
    return event | {"type": "DELETED"}
