"""The settings that the engine's results depend on."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from statusflow.kinds.clock import Durations


@dataclass(frozen=True)
class Policy:
    """Durations are in seconds. A `stuck_after` of 0 means never."""

    labels: tuple[str, ...] = ("app.kubernetes.io/*", "team")
    retention: float = 24 * 3600
    stuck_after: float = 15 * 60
    stuck_after_by_kind: Mapping[str, float] = field(default_factory=dict)
    """The key is `Kind`, or `group/Kind` where two groups have a kind of the same name."""
    flapping_count: int = 4
    flapping_window: float = 10 * 60
    durations: Durations = field(default_factory=Durations)
    proxies: tuple[str, ...] = ("istio-proxy", "linkerd-proxy", "cloud-sql-proxy", "vault-agent")
    max_shard_objects: int = 500_000
    """The limit does not count roots.

    It is over three times the Pods of the largest cluster that Kubernetes supports.
    """

    def stuck_limit(self, group: str, kind: str) -> float:
        by_kind = self.stuck_after_by_kind
        return by_kind.get(f"{group}/{kind}", by_kind.get(kind, self.stuck_after)) if by_kind else self.stuck_after
