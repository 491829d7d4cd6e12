"""Counts the GPUs that a Pod has claimed through dynamic resource allocation, in addition to those in its limits.

A claim that several Pods share counts for each of them. Other devices, such as NICs, do not count.
"""

import msgspec

from statusflow.diagnosis.inputs import Join, Part, Reference, Related
from statusflow.diagnosis.rule import Rule
from statusflow.ingest.events import WatchEvent
from statusflow.ingest.fields.lenient import Fields, Reader
from statusflow.kinds.children.pod_facts import PodFacts
from statusflow.kinds.children.pod_fields import ClaimedResource, PodSpec, read_spec
from statusflow.kinds.declaration import POD, RESOURCE_CLAIM, Reads


class _Device(Fields):
    driver: str = ""
    admin_access: bool = False


class _Devices(Fields):
    results: list[_Device] = []


class _Allocation(Fields):
    devices: _Devices | None = None


class _ClaimStatus(Fields):
    allocation: _Allocation | None = None


class _PodStatus(Fields):
    resource_claim_statuses: list[ClaimedResource] = []


class Allocated(msgspec.Struct, frozen=True):
    gpus: int


_claim_status, _pod_status = Reader(_ClaimStatus), Reader(_PodStatus)


def _read_claim(event: WatchEvent) -> Allocated | None:
    """Counts the claim's GPUs. The driver names of NVIDIA, AMD and Intel all start with `gpu.`."""
    allocation = None if event.deleted else _claim_status(event.status).allocation
    devices = allocation.devices.results if allocation and allocation.devices else []
    gpus = sum(device.driver.startswith("gpu.") and not device.admin_access for device in devices)
    return Allocated(gpus) if gpus else None


def _claim_names(event: WatchEvent) -> list[str]:
    """Returns the names of the Pod's claims. A claim that was made from a template is named only in the status."""
    if not (claims := read_spec(event).resource_claims):
        return []
    return [claim.resource_claim_name for claim in claims + _pod_status(event.status).resource_claim_statuses]


ALLOCATED = Part("allocated gpus", [RESOURCE_CLAIM], Allocated, _read_claim, Reads(status=[_ClaimStatus]))
POD_TO_CLAIMS = Reference(POD, RESOURCE_CLAIM, _claim_names, Reads(spec=[PodSpec], status=[_PodStatus]))


def _join(pod: PodFacts, related: Related) -> None:
    for claim in related.follow(POD_TO_CLAIMS):
        if pod.phase == "Running" and (allocated := ALLOCATED.of(claim.facts)):
            pod.gpus += allocated.gpus


RULE: Rule[None] = Rule("claimed gpus", reads=[ALLOCATED], follows=[POD_TO_CLAIMS], joins=[Join(PodFacts, _join)])
