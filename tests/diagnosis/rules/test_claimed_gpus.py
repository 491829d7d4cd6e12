"""GPUs that are claimed through dynamic resource allocation."""

import pytest

from tests.diagnosis.story import cases

pytestmark = pytest.mark.usefixtures("recoveries")

GPU = {"driver": "gpu.nvidia.com"}
NAMED = {"name": "gpu", "resourceClaimName": "devices"}


def claim(story, *devices):
    return story.add("ResourceClaim", "devices", status={"allocation": {"devices": {"results": list(devices)}}})


@cases(
    "devices, count",
    {
        "two GPUs and a NIC": ([GPU, {"driver": "gpu.amd.com"}, {"driver": "dra.net"}], 2),
        "a channel between GPUs": ([{"driver": "compute-domain.nvidia.com"}], 0),
        "a monitor's access": ([GPU | {"adminAccess": True}], 0),
    },
)
def test_which_devices_count(story, devices, count):
    claim(story, *devices)
    job, _ = story.training(1, resourceClaims=[NAMED])
    assert (story.record(job)["gpus"] or 0) == count


def test_a_claim_from_a_template_may_come_last_and_counts_while_the_pod_runs(story):
    job, (rank,) = story.training(1, resourceClaims=[{"name": "gpu", "resourceClaimTemplateName": "one"}])
    rank.set(status={"resourceClaimStatuses": [NAMED]}), claim(story, GPU)
    assert story.record(job)["gpus"] == 1
    rank.succeed()
    assert not story.record(job)["gpus"]
