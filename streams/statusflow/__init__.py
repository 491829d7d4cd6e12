"""Turns resource-watch events into status changes: what changed, from what, and which Pod is to blame.

The names in `__all__` and those of `statusflow.plugin` are the whole public Python surface. Everything else is private.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from statusflow.errors import StatusflowError
from statusflow.model.health import Health
from statusflow.release import VERSION as __version__

if TYPE_CHECKING:
    from statusflow.api import replay, subscribe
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
    "__version__",
    "replay",
    "subscribe",
]


def __getattr__(name: str) -> Any:
    # On first use, so that the command line starts quickly.
    if name not in __all__:
        raise AttributeError(f"module 'statusflow' has no attribute {name!r}")
    return getattr(
        import_module("statusflow.api" if name in ("replay", "subscribe") else "statusflow.model.messages"), name
    )
