"""Three outages whose cause lies elsewhere than their symptoms: in an edit, in a faulty GPU, and in a lost Node."""

from collections.abc import Iterator

from statusflow.demo.author import Author, Beat, Json, ago, condition, holding, log_of, owned_by

RUNNING: Json = {"running": {}}

_TRACEBACK = """\
Traceback (most recent call last):
  File "/app/serve.py", line 4, in <module>
    import soundfile
ModuleNotFoundError: No module named 'soundfile'
"""


def _of_deployment(name: str, hash: str) -> Json:
    return {"labels": {"pod-template-hash": hash}, "ownerReferences": owned_by("apps/v1/ReplicaSet", f"{name}-{hash}")}


def new_image(author: Author) -> Iterator[Beat]:
    """A Deployment is given an image that crashes, and only its log says why. Its old Pod still serves."""

    def deployment(tag: str, generation: int) -> Json:
        containers = [{"name": "server", "image": f"registry.example.com/transcriber:{tag}"}]
        spec = {"replicas": 1, "template": {"spec": {"containers": containers}}}
        # Each generation has added a Pod.
        status = {"observedGeneration": generation, "replicas": generation}
        status |= {"updatedReplicas": 1, "readyReplicas": 1, "availableReplicas": 1}
        labels = {"team": "speech"}
        return author.event(
            "apps/v1/Deployment", "speech/transcriber", spec, status, generation=generation, labels=labels
        )

    def pod(hash: str, state: Json) -> Json:
        return author.pod(f"speech/transcriber-{hash}-m4q", "server", state, **_of_deployment("transcriber", hash))

    yield [pod("6d9f", RUNNING), deployment("1.4", 1)]
    yield [deployment("1.5", 2)]
    crashing = pod("8b7c", {"waiting": {"reason": "CrashLoopBackOff"}})
    # An edit explains only a Pod that was made after it.
    crashing["object"]["metadata"]["creationTimestamp"] = ago(0)
    crash = {"reason": "Error", "exitCode": 1, "finishedAt": ago(0)}
    crashing["object"]["status"]["phase"] = "Running"
    crashing["object"]["status"]["containerStatuses"][0] |= {"restartCount": 3, "lastState": {"terminated": crash}}
    yield [log_of(crashing, _TRACEBACK), crashing]


def failed_rank(author: Author) -> Iterator[Beat]:
    """The GPU of rank 7 fails on a Node that stays Ready, and the other ranks exit because they have lost a peer."""
    kind = "kubeflow.org/v1/PyTorchJob"

    def job(state: Json) -> Json:
        return author.event(kind, "nlp/pretrain", {}, {"conditions": [state]}, labels={"team": "nlp"})

    def node(gpus: Json, time: str) -> Json:
        ready = condition("Ready", True, "KubeletReady") | {"lastTransitionTime": author.created}
        return author.event("v1/Node", "gpu-4", {}, {"conditions": [ready, gpus | {"lastTransitionTime": time}]})

    def rank(number: int, state: Json) -> Json:
        path, owner = f"nlp/pretrain-worker-{number}", owned_by(kind, "pretrain")
        return holding(1, author.pod(path, "pytorch", state, node=f"gpu-{3 + number // 4}", ownerReferences=owner))

    def exited(code: int, message: str, time: str) -> Json:
        return {"terminated": {"reason": "Error", "exitCode": code, "message": message, "finishedAt": time}}

    ranks = [rank(number, RUNNING) for number in range(8)]
    yield [node(condition("GpuProblem", False, "NoXid"), author.created), *ranks, job(condition("Running", True))]
    # The story is told faster than it happens, and the cluster's times count whole seconds.
    faulty = node(condition("GpuProblem", True, "XidError", "Xid 48 on GPU 3"), ago(3))
    yield [faulty, rank(7, exited(134, "CUDA error: uncorrectable ECC error encountered", ago(3)))]
    yield [rank(number, exited(1, "NCCL error: remote process exited", ago(0))) for number in range(7)]
    yield [job(condition("Failed", True, "PyTorchJobFailed", "PyTorchJob pretrain is failed."))]


def lost_node(author: Author) -> Iterator[Beat]:
    """A Node stops answering under the workloads of three teams."""
    name, job_kind, set_kind = "gpu-2", "kubeflow.org/v1/TFJob", "apps/v1/StatefulSet"

    def node(ready: Json) -> Json:
        return author.event("v1/Node", name, {}, {"conditions": [ready | {"lastTransitionTime": ago(0)}]})

    def pods(*, lost: bool) -> Beat:
        placed: list[tuple[str, str, Json]] = [
            ("ads/clicks-worker-0", "tensorflow", {"ownerReferences": owned_by(job_kind, "clicks")}),
            ("vision/detector-5c8d-t2w", "server", _of_deployment("detector", "5c8d")),
            ("search/vectors-0", "index", {"ownerReferences": owned_by(set_kind, "vectors")}),
        ]
        return [author.pod(path, container, RUNNING, node=name, lost=lost, **more) for path, container, more in placed]

    def servers(*, ready: int) -> Beat:
        status = {"observedGeneration": 1, "replicas": 1, "updatedReplicas": 1}
        status |= {"readyReplicas": ready, "availableReplicas": ready}
        return [
            author.event(kind, f"{team}/{server}", {"replicas": 1}, status, generation=1, labels={"team": team})
            for kind, team, server in (("apps/v1/Deployment", "vision", "detector"), (set_kind, "search", "vectors"))
        ]

    job = author.event(job_kind, "ads/clicks", {}, {"conditions": [condition("Running", True)]}, labels={"team": "ads"})
    yield [node(condition("Ready", True, "KubeletReady"))]
    yield [*pods(lost=False), job, *servers(ready=1)]
    yield [node(condition("Ready", None, "NodeStatusUnknown", "Kubelet stopped posting node status."))]
    yield [*pods(lost=True), *servers(ready=0)]
