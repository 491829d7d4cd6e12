"""The timeouts, intervals and sizes for watching a cluster. Times are in seconds."""

from dataclasses import dataclass, field
from pathlib import Path

from statusflow._util.retries import Backoff
from statusflow.collector.kubernetes.evidence.limits import LookupLimits


@dataclass(frozen=True)
class WatchTuning:
    page_size: int = 500
    backlog_bytes: int = 8 * 2**20

    watch_lasts: tuple[int, int] = (65, 80)
    """The server ends a watch after a time in this range: long enough for a bookmark, which comes once a minute."""
    silence: float = 90
    """A connection that is quiet for longer than this is dead, since the server would have ended the watch."""

    first_wait: float = 0.5
    longest_wait: float = 30
    login_pause: float = 5
    """The pause between two failed logins. Without it, every retry of every watch would run the login plugin."""

    discovery_interval: float = 5
    legacy_discovery_interval: float = 30
    absence: float = 30
    """How long a kind must be missing from discovery before its objects count as deleted.

    A server that has just started does not list its CRDs yet.
    """

    patience: float = 2
    """How long a question waits for the first list of a kind that it does not need."""

    lookups: LookupLimits = field(default_factory=LookupLimits)

    account_folder: Path = Path("/var/run/secrets/kubernetes.io/serviceaccount")

    def backoff(self) -> Backoff:
        return Backoff(self.first_wait, self.longest_wait)


USUAL = WatchTuning()
