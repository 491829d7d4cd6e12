"""What the words that operators put in a status mean. No entry may be particular to a group or a kind."""

import re
from itertools import pairwise

from statusflow.model.health import Health

# Anything longer is a sentence that may mention anything.
_MAX_PHRASE_LENGTH = 128

_split = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+").findall


def _set(text: str) -> frozenset[str]:
    return frozenset(text.split())


_NEGATIONS = _set("no not non without")
_FAILED = _set("failed failure")
_BROKEN = _FAILED | _set(
    """fail failing failures error errors errored err fatal invalid misconfigured degraded unhealthy broken corrupt
    corrupted crash crashed backoff stalled terminal rejected denied forbidden unauthorized exceeded timeout timedout
    unreachable lost red"""
)
_SUSPENDED = _set("paused suspended stopped hibernated hibernating halted disabled cancelled canceled aborted")
_PROGRESSING = _set(
    """pending new created submitted scheduled queued waiting creating provisioning initializing initialising starting
    bootstrapping installing deploying building configuring preparing applying progress progressing processing
    reconciling updating upgrading migrating scaling resizing restarting restoring recovering syncing stopping pausing
    resuming completing terminating deleting unavailable unready yellow"""
)
_SUCCEEDED = _set("succeeded completed complete finished done")
_HEALTHY = _set(
    """ready healthy available running active serving up online ok green success successful synced reconciled deployed
    provisioned installed established bound accepted programmed valid stable"""
)


def words(phrase: str) -> list[str]:
    """Of `CrashLoopBackOff`, `HEALTH_OK` and `not ready` alike, in lower case."""
    return [word.lower() for word in _split(phrase.replace("BackOff", "Backoff"))]


def _affirmed_and_denied(phrase: str) -> tuple[set[str], set[str]]:
    found = words(phrase)
    denied = {word for before, word in pairwise(found) if before in _NEGATIONS}
    return set(found) - denied, denied


def says_broken(text: str) -> bool:
    return not _BROKEN.isdisjoint(_affirmed_and_denied(text)[0])


def health_of(phrase: str) -> Health | None:
    """What a phase or the like says. Of several words the worst counts, as in `UpgradeCompletedWithErrors`."""
    if len(phrase) > _MAX_PHRASE_LENGTH:
        return None
    affirmed, denied = _affirmed_and_denied(phrase)
    if affirmed and affirmed <= _FAILED:
        return Health.FAILED
    if affirmed & _BROKEN:
        return Health.DEGRADED
    if affirmed & _SUSPENDED:
        return Health.SUSPENDED
    if affirmed & _PROGRESSING or denied & (_HEALTHY | _SUCCEEDED):
        return Health.PROGRESSING
    if affirmed and affirmed <= _SUCCEEDED:
        return Health.SUCCEEDED
    if affirmed & (_HEALTHY | _SUCCEEDED):
        return Health.HEALTHY
    return None
