"""Kubernetes' quantities, such as 16Gi or 500m, and which resources are GPUs."""

import re
from collections.abc import Mapping
from decimal import Decimal

_FACTORS = {
    **{suffix: Decimal(1000) ** power for power, suffix in enumerate(("n", "u", "m", "", *"kMGTPE"), -3)},
    **{f"{letter}i": Decimal(1024) ** power for power, letter in enumerate("KMGTPE", 1)},
}
_quantity = re.compile(r"([+-]?(?:\d{1,20}\.?\d{0,20}|\.\d{1,20})(?:[eE][+-]?\d{1,2})?)([A-Za-z]{0,2})").fullmatch
_MAX_GPUS = 2**20
_INTEL_GPUS = ("gpu.intel.com/i915", "gpu.intel.com/xe")


def value_of(quantity: object) -> Decimal | None:
    found = _quantity(str(quantity))
    return Decimal(found[1]) * _FACTORS[found[2]] if found and found[2] in _FACTORS else None


def is_gpu(resource: str) -> bool:
    return resource.endswith("/gpu") or resource in _INTEL_GPUS


def is_gpu_slice(resource: str) -> bool:
    return "/mig-" in resource or resource.endswith("/gpu.shared")


def gpus_in(resources: Mapping[str, object]) -> int:
    """Counts whole GPUs of any vendor. Slices of a GPU, such as MIG's, do not count."""
    gpus = 0
    for name, quantity in resources.items():
        if is_gpu(name) and (amount := value_of(quantity)) and 0 < amount < _MAX_GPUS:
            gpus += int(amount)
    return gpus
