"""Turns resource-watch events into status changes: what changed, from what, and which Pod is to blame.

The names in `__all__` and those of `statusflow.plugin` are the whole public Python surface. Everything else is private.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from statusflow.errors import StatusflowError, WaitFailed
from statusflow.model.health import Health
from statusflow.release import VERSION as __version__

if TYPE_CHECKING:
    from statusflow.api import replay, subscribe, wait
    from statusflow.model.messages import (
        Cause,
        ContainerFailed,
        Event,
        Record,
        RolloutMilestone,
        SpecChanged,
        StatusChanged,
        StatusFlapping,
        StatusStuck,
    )

__all__ = [
    "Cause",
    "ContainerFailed",
    "Event",
    "Health",
    "Record",
    "RolloutMilestone",
    "SpecChanged",
    "StatusChanged",
    "StatusFlapping",
    "StatusStuck",
    "StatusflowError",
    "WaitFailed",
    "__version__",
    "replay",
    "subscribe",
    "wait",
]


def __getattr__(name: str) -> Any:
    # These are imported on first use, so that the command line starts quickly.
    if name not in __all__:
        raise AttributeError(f"module 'statusflow' has no attribute {name!r}")
    is_function = name in ("replay", "subscribe", "wait")
    return getattr(import_module("statusflow.api" if is_function else "statusflow.model.messages"), name)
