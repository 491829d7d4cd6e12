"""The bounds on the look-ups of one cluster. Times are in seconds."""

from dataclasses import dataclass


@dataclass(frozen=True)
class LookupLimits:
    requests_per_second: float = 10
    burst: int = 10
    at_once: int = 16
    at_once_per_node: int = 4
    """The kubelet of a lost Node never answers, and its Pods must not hold up all other look-ups."""
    request_seconds: float = 5
    queued: int = 5000
    retry_after: float = 5
    forbidden_pause: float = 600

    question_patience: float = 2.5
    """How long a command that answers and ends waits for the look-ups that are pending."""
    tick: float = 1
    """How often the look-ups that repeat are checked for being due."""

    volumes_cached: float = 10
    storage_interval: float = 300
    queue_interval: float = 60
    output_interval: float = 300
