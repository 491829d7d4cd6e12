"""The values of `health`, which all kinds share."""

from enum import StrEnum


class Health(StrEnum):
    """How a root is doing, whatever system it belongs to. No release adds a value."""

    HEALTHY = "Healthy"
    PROGRESSING = "Progressing"
    DEGRADED = "Degraded"
    SUSPENDED = "Suspended"
    SUCCEEDED = "Succeeded"
    FAILED = "Failed"
    UNKNOWN = "Unknown"
    DELETED = "Deleted"


WELL = (Health.HEALTHY, Health.SUCCEEDED)
UNWELL = (Health.DEGRADED, Health.FAILED)
QUIET = (*WELL, Health.DELETED)
"""A root with one of these healths has no problem to explain."""
UNHEALTHY = (*UNWELL, Health.UNKNOWN)

WORST_FIRST = (
    Health.FAILED,
    Health.DEGRADED,
    Health.UNKNOWN,
    Health.PROGRESSING,
    Health.SUSPENDED,
    Health.HEALTHY,
    Health.SUCCEEDED,
    Health.DELETED,
)
