"""Stories that no controller would write must still give the same answer with and without the engine's shortcuts."""

import random

import pytest

from tests.diagnosis.story import FAILED, Story, replicas

OF_A_POD = (
    lambda pod: pod.run(),
    lambda pod: pod.ready(False),
    lambda pod: pod.restart(),
    lambda pod: pod.restart().restart(ready=False),
    lambda pod: pod.fail(),
    lambda pod: pod.succeed(),
    lambda pod: pod.evict(),
    lambda pod: pod.terminate(),
    lambda pod: pod.terminate().delete(),
    lambda pod: pod.pending("ErrImagePull"),
    lambda pod: pod.warn("Unhealthy", "Liveness probe failed: 500", "app"),
)


def workload(story, kind):
    if kind == "Deployment":
        return story.service(count=2)
    if kind == "PyTorchJob":
        job, pods = story.training(restartPolicy="OnFailure")
        return job, job, pods
    job = story.job()
    return job, job, [story.pod("first", job).run()]


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["Deployment", "PyTorchJob", "Job"])
def test_each_rule_declares_all_that_it_looks_at(kind):
    healths = set()
    for seed in range(40):
        story, chance = Story(), random.Random(seed)
        node, (root, maker, pods) = story.node("node-1"), workload(story, kind)
        for step in range(16):
            story.wait(chance.choice([1, 1, 1, 20, 70, 700]))
            match chance.randrange(10):
                case 0 | 1:
                    labels = {"pod-template-hash": chance.choice("ab")}
                    pods.append(story.pod(f"p{step}", maker, labels=labels).pending())
                case 2:
                    node.ready(chance.choice(["True", "Unknown"]))
                case 3 if kind == "Deployment":
                    root.set(**replicas(2, chance.randrange(3)))
                case 3:
                    root.set(status=chance.choice([FAILED, {"active": 2}]))
                case _:
                    chance.choice(OF_A_POD)(chance.choice(pods[-2:]))
        healths.update(story.healths(root))
    assert {"Progressing", "Degraded"} <= healths
