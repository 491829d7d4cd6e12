"""An exit says what its log shows, whenever that log comes."""

from itertools import permutations

import pytest

from tests.diagnosis.story import BUG, CUDA_OOM, ECC, FAILED, PEER_LOST, at, cases, condition

pytestmark = pytest.mark.usefixtures("recoveries")


@cases(
    "error, code, signature, exception, fault",
    {
        "a known error": (CUDA_OOM, "ContainerFailed", "CudaOutOfMemory", "OutOfMemoryError", "workload"),
        "a broken GPU": (ECC, "GpuFailed", "GpuEccError", "RuntimeError", "infrastructure"),
        "an unknown error": (BUG, "ContainerFailed", None, "KeyError", None),
    },
)
def test_what_a_log_adds(story, error, code, signature, exception, fault):
    job, (rank,) = story.training(1)
    rank.fail().log(error)
    assert story.cause(job, "code", "signature", "exception", "fault") == (code, signature, exception, fault)
    assert error.partition(": ")[2] not in str(story.told(job))


def test_the_line_is_shown_if_the_collector_sent_it(story):
    job, (rank,) = story.training(1)
    rank.fail().log(BUG, keeps_line=True)
    assert story.cause(job, "message") == (f"exit code 1. Its log says: {BUG}",)


def test_a_termination_message_stands_in_for_the_log(story):
    job, (rank,) = story.training(1)
    rank.fail(message=ECC)
    assert story.cause(job, "code", "subject") == ("GpuFailed", {"kind": "Node", "name": "node-1"})


def test_an_oom_kill_needs_no_log(story):
    job, (rank,) = story.training(1)
    rank.fail(137, "OOMKilled").log(PEER_LOST)
    assert story.cause(job, "reason", "signature") == ("OOMKilled", None)


@cases("error, said", {"a known error": (CUDA_OOM, "CudaOutOfMemory"), "what the signal raised": (BUG, None)})
def test_of_a_container_that_a_probe_killed(story, error, said):
    web, _, (pod,) = story.service()
    story.wait(100), pod.warn("Unhealthy", "Liveness probe failed: 500", "app")
    pod.crash_after(5, 20, code=137).log(error)
    signature, message = story.cause(web, "signature", "message")
    assert (signature, "liveness probe" in message, "KeyError" in message) == (said, True, False)


@cases("code, signature", {"the same exit": (1, "CudaOutOfMemory"), "another exit": (2, None)})
def test_an_earlier_log_stands_in_until_the_next_is_read(story, code, signature):
    web, _, (pod,) = story.service()
    pod.crash_after(10, 10).log(CUDA_OOM).crash_after(10, code=code)
    assert story.cause(web, "exit_code", "signature") == (code, signature)


def test_a_signature_is_announced_once_in_a_loop_and_so_is_a_new_one(story):
    web, _, (pod,) = story.service()
    pod.crash_after(10)
    for error in (CUDA_OOM, CUDA_OOM, CUDA_OOM, "ModuleNotFoundError: No module named 'vllm'"):
        pod.crash_after(10), story.wait(1), pod.log(error)
    told = [data["causes"][0].get("signature") for data in story.told(web) if data["health"] == "Degraded"]
    assert told == [None, "CudaOutOfMemory", "MissingModule"]


def test_the_log_of_a_single_crash_raises_no_alarm(story):
    web, _, (pod,) = story.service()
    pod.crash_after(1000).log(CUDA_OOM)
    assert story.wait(600).healths(web) == ["Healthy"]


@pytest.mark.parametrize("order", list(permutations(["log", "deletion", "failure"])), ids=", ".join)
@pytest.mark.parametrize("policy", ["Never", "OnFailure"])
def test_a_failed_job_has_its_log_in_any_order(story, order, policy):
    job = story.job()
    pod = story.pod("p", job, spec={"restartPolicy": policy}).run()
    pod.crash_after(20, 20, 20) if policy == "OnFailure" else (story.wait(60), pod.fail())
    steps = {
        "log": lambda: pod.log(CUDA_OOM),
        "deletion": lambda: pod.terminate().delete(),
        "failure": lambda: job.set(status=FAILED),
    }
    for step in order:
        story.wait(1), steps[step]()
    assert story.wait(3600).cause(job, "name", "signature") == ("p", "CudaOutOfMemory")
    last = story.told(job)[-1]
    assert (last["health"], last["causes"][0].get("signature")) == ("Failed", "CudaOutOfMemory")


def test_a_log_may_come_before_its_pod(story):
    job = story.job()
    story.pod("p", job).fail().log(CUDA_OOM), job.set(status=FAILED)
    story.events.insert(0, story.events.pop(-2))
    assert story.cause(job, "signature") == ("CudaOutOfMemory",)


def test_a_namesakes_log_explains_nothing(story):
    job, (rank,) = story.training(1)
    rank.fail().log(CUDA_OOM).delete(), story.wait(1000)
    story.pod("rank-0", job).run().fail()
    assert story.cause(job, "signature") == (None,)


@pytest.mark.sampled(1)
@cases("error", {"a known error": CUDA_OOM, "an unknown error": BUG, "a log that was not read": None})
@cases("are_deleted", {"the Pods stay": False, "the Pods are deleted first": True})
def test_of_64_ranks_the_one_that_did_not_just_lose_a_peer_is_first(story, error, are_deleted):
    job, ranks = story.training(64)
    culprit, peers = ranks[40], ranks[:40] + ranks[41:]
    story.wait(1000), [rank.fail() for rank in peers], story.wait(5), culprit.fail(), story.wait(1)
    job.set(status={"conditions": [condition("Failed", "True", story.now)]})
    for rank in ranks if are_deleted else ():
        rank.delete()
    for rank in peers:
        rank.log(PEER_LOST)
    if error:
        culprit.log(error)
    assert story.cause(job, "name", "time") == ("rank-40", at(1005))


@cases("policy", {"restarts in place": "OnFailure", "new Pods": "Never"})
def test_a_loop_of_ranks_is_led_by_the_one_with_an_error_of_its_own(story, policy):
    job, ranks = story.training(3, restartPolicy=policy)
    for attempt in range(3):
        if attempt and policy == "Never":
            [rank.delete() for rank in ranks], story.wait(1)
            ranks = [story.pod(rank.name, job).run() for rank in ranks]
        story.wait(60)
        for rank in ranks:
            rank.fail() if policy == "Never" else rank.restart(startedAt=at(story.now - 60))
            story.wait(1)
        for rank, error in zip(ranks, (PEER_LOST, PEER_LOST, CUDA_OOM), strict=True):
            rank.log(error)
    assert (story.record(job)["health"], *story.cause(job, "name", "signature")) == (
        "Degraded",
        "rank-2",
        "CudaOutOfMemory",
    )


def test_the_log_of_a_crash_long_ago_explains_no_new_loop(story):
    web, _, (pod,) = story.service()
    pod.crash_after(10).log(ECC).crash_after(30 * 86400, 10)
    assert story.cause(web, "code", "signature") == ("CrashLoopBackOff", None)
