"""A morning on an ML platform, as watch events. Every name is invented."""

import itertools
from collections.abc import Iterator

from statusflow.demo import outages
from statusflow.demo.author import Author, Beat, Json, condition, owned_by

NO_IMAGE = 'Back-off pulling image "registry.example.com/ranker:2.O"'


def _kubeflow(author: Author) -> Iterator[Beat]:
    """A training job waits for a GPU, runs, and is killed for memory."""
    owner = owned_by("kubeflow.org/v1/PyTorchJob", "sft")

    def job(state: Json) -> Json:
        return author.event(
            "kubeflow.org/v1/PyTorchJob", "nlp/sft", {}, {"conditions": [state]}, labels={"team": "nlp"}
        )

    def worker(state: Json | None) -> Json:
        return author.pod("nlp/sft-worker-0", "pytorch", state, ownerReferences=owner)

    yield [worker(None), job(condition("Running", True))]
    yield [worker({"running": {}})]
    yield [worker({"terminated": {"reason": "OOMKilled", "exitCode": 137}})]
    yield [job(condition("Failed", True, "PyTorchJobFailed", "PyTorchJob sft is failed."))]


def _kserve(author: Author) -> Iterator[Beat]:
    """A model starts, takes a canary whose image cannot be pulled, and is rolled back."""

    def service(ready: bool | None, revision: int, percent: int) -> Json:
        traffic = [
            {"revisionName": f"ranker-v{revision}", "latestRevision": True, "percent": percent},
            {"revisionName": "ranker-v1", "percent": 100 - percent},
        ]
        predictor = {
            "latestReadyRevision": f"ranker-v{revision}",
            "latestRolledoutRevision": "ranker-v1",
            "traffic": traffic,
        }
        status = {
            "conditions": [condition("Ready", ready, "" if ready else "Deploying")],
            "components": {"predictor": predictor},
        }
        return author.event("serving.kserve.io/v1beta1/InferenceService", "search/ranker", {"predictor": {}}, status)

    def canary() -> Json:
        state = {"waiting": {"reason": "ImagePullBackOff", "message": NO_IMAGE}}
        labels = {"serving.kserve.io/inferenceservice": "ranker"}
        return author.pod("search/ranker-v2-x7k", "kserve-container", state, labels=labels)

    yield [service(None, 1, 100)]
    yield [service(True, 1, 100)]
    yield [service(True, 2, 10)]
    yield [canary()]
    yield [service(True, 2, 0), canary() | {"type": "DELETED"}]


def _cloudpods(author: Author) -> Iterator[Beat]:
    """An LLM is created, serves, crashes and recovers."""

    def container(status: str) -> Json:
        return author.row("containers", "qwen-0", status, name="qwen-vllm", guest_id="qwen-server")

    yield [author.row("llms", "llm-qwen", "creating", name="qwen", cmp_id="qwen-server")]
    yield [author.row("servers", "qwen-server", "running", hypervisor="pod"), container("probing")]
    for status in ("running", "crash_loop_back_off", "running"):
        yield [container(status)]


def _kuscia(author: Author) -> Iterator[Beat]:
    """Two parties try to reserve for a joint task. One cannot, until the second round."""

    def group(round: int) -> Json:
        spec = {
            "minReservedMembers": 2,
            "initiator": "bank",
            "parties": [{"domainID": "bank"}, {"domainID": "insurer"}],
        }
        status = {"phase": "Reserving", "retryCount": round, "lastTransitionTime": author.created}
        return author.event("kuscia.secretflow/v1alpha1/TaskResourceGroup", "psi-match", spec, status)

    def party(domain: str, phase: str, why: str = "") -> Json:
        conditions = [condition("Failed", True, why)] if why else []
        status = {"phase": phase, "lastTransitionTime": author.created, "conditions": conditions}
        labels = {"kuscia.secretflow/task-resource-group-uid": "uid-psi-match"}
        return author.event(
            "kuscia.secretflow/v1alpha1/TaskResource", f"{domain}/psi-{domain}", {}, status, labels=labels
        )

    yield [party("bank", "Reserved"), party("insurer", "Reserving"), group(0)]
    yield [party("insurer", "Failed", "no node has 64Gi of memory free")]
    yield [group(1)]
    yield [party("insurer", "Reserved")]


def story() -> Iterator[Beat]:
    """The four systems take turns, then the outages come one by one. A beat is dated when it is asked for."""
    author = Author()
    turns = itertools.zip_longest(_kubeflow(author), _kserve(author), _cloudpods(author), _kuscia(author))
    yield from (beat for turn in turns for beat in turn if beat)
    for outage in (outages.new_image, outages.failed_rank, outages.lost_node):
        yield from outage(Author(age=60))
