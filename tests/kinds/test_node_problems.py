"""A Node that is Ready and broken. The conditions are named as their monitors name them."""

import pytest

from tests.diagnosis.story import cases

PROBLEMS = {
    "node-problem-detector": "KernelDeadlock ReadonlyFilesystem FrequentKubeletRestart CorruptDockerOverlay2 "
    "ContainerRuntimeUnhealthy XfsShutdown CperHardwareErrorFatal",
    "AKS": "FilesystemCorruptionProblem KubeletProblem GPUMissing NVLinkStatusInactive XIDErrors IBLinkFlapping "
    "GPUClockThrottling UnhealthyNvidiaDevicePlugin",
    "GKE": "ReadOnlyRootFileSystem GcfsdUnhealthy ResourceExhausted",
}
NOTICES = {
    "AKS": "VMEventScheduled",
    "GKE": "SysctlChanged Swap DeprecatedUsingV1Alpha2Cri DeprecatedPullingSchemaV1Image SecondaryBootDiskMissingLayer "
    "GcfsSnapshotterMissingLayer",
    "RKE2": "EtcdIsVoter",
}


def each(table):
    return [name for names in table.values() for name in names.split()]


@pytest.mark.parametrize(
    ("type", "well", "unwell"),
    [
        *((name, "False", "True") for name in each(PROBLEMS)),
        *((name, "True", "False") for name in ("AcceleratedHardwareReady", "KernelReady", "StorageReady")),  # EKS
    ],
)
def test_a_problem_lasts_as_long_as_its_condition(story, type, well, unwell):
    node = story.node("n").report(type, well).report(type, "Unknown").report(type, unwell)
    assert story.record(node)["reason"] == type
    assert story.wait(600).healths(node.report(type, well)) == ["Healthy", "Degraded", "Healthy"]


@pytest.mark.parametrize("type", each(NOTICES))
def test_a_notice_is_no_problem(story, type):
    node = story.node("n").report(type).report(type, "False")
    assert story.healths(node) == ["Healthy"]


@pytest.mark.parametrize("type", ["GpuMemWatch", "GpuThermalWatch", "SysLogsXIDError"])
def test_nvsentinel_tells_by_the_reason(story, type):
    node = story.node("n").report(type, "False", reason=f"{type}IsHealthy")
    assert story.healths(node.report(type, reason=f"{type}IsNotHealthy")) == ["Healthy", "Degraded"]


def mig(config):
    return {"labels": {"nvidia.com/mig.config": config}}


SLICES = {"more": {"nvidia.com/mig-1g.10gb": "56"}}
LOST, QUIET = ["Healthy", "Degraded"], ["Healthy"]


@cases(
    "steps, healths",
    {
        "one is unhealthy": ([(3600, 7, 8, {})], LOST),
        "one is gone": ([(3600, 7, 7, {})], LOST),
        "the plugin stays away": ([(3600, 0, 8, {}), (300, 0, 0, {})], LOST),
        "they come back": ([(3600, 0, 8, {}), (400, 8, 8, {})], [*LOST, "Healthy"]),
        "the plugin restarts, and does so again": ([(3600, 0, 8, {}), (200, 8, 8, {})] * 2, QUIET),
        "they are cut into slices": (
            [(3600, 8, 8, mig("all-1g.10gb")), (10, 0, 8, {}), (60, 0, 8, SLICES), (240, 0, 0, SLICES)],
            QUIET,
        ),
        "slices that count as GPUs are joined": (
            [(3600, 56, 56, mig("all-1g.10gb")), (3600, 56, 56, mig("all-disabled")), (10, 0, 56, {}), (60, 8, 8, {})],
            QUIET,
        ),
        "one is gone long after they were cut": ([(3600, 56, 56, mig("all-1g.10gb")), (3600, 49, 49, {})], LOST),
        "they are no longer shared": (
            [
                (3600, 32, 32, {"labels": {"nvidia.com/gpu.replicas": "4"}}),
                (3600, 8, 8, {}),
                (60, 8, 8, {"labels": {"nvidia.com/gpu.replicas": "1"}}),
            ],
            QUIET,
        ),
    },
)
def test_its_gpus(story, steps, healths):
    node = story.node("n").gpus(8)
    for seconds, allocatable, capacity, more in steps:
        story.wait(seconds), node.gpus(allocatable, capacity, **more)
    assert story.wait(3600).healths(node) == healths


def test_a_node_that_joins_builds_its_driver_first(story):
    node = story.node("n", "False")
    story.wait(60), node.ready(), node.gpus(0, 0), story.wait(60), node.gpus(0), story.wait(400), node.gpus(8)
    assert story.wait(3600).healths(node) == ["Progressing", "Healthy"]


def test_a_node_that_is_first_seen_without_a_gpu(story):
    node = story.node("n").gpus(7)
    assert story.wait(600).record(node)["message"] == "Only 7 of its 8 nvidia.com/gpu are allocatable"
