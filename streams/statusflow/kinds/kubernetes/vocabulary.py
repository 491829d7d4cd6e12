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
    unreachable unrecoverable exception expired lost red oom"""
)
_SUSPENDED = _set("paused suspended stopped hibernated hibernating halted cancelled canceled aborted")
_AT_WORK = _set(
    """creating provisioning initializing initialising starting bootstrapping installing deploying building configuring
    preparing setting applying progress progressing processing reconciling updating upgrading migrating scaling resizing
    restarting restoring recovering syncing stopping pausing resuming completing terminating deleting"""
)
# `Created` and `Scheduled` are left out, because many operators stay in those phases when all is well.
_PROGRESSING = _AT_WORK | _set("pending new submitted queued waiting unavailable unready yellow")
_SUCCEEDED = _set("succeeded completed complete finished done")
_HEALTHY = _set(
    """ready healthy available running active serving started online ok green success successful synced reconciled
    deployed provisioned installed established bound accepted programmed valid stable"""
)


def split_words(phrase: str) -> list[str]:
    """Returns the words in lower case. It splits `CrashLoopBackOff`, `HEALTH_OK` and `not ready` alike."""
    return [word.lower() for word in _split(phrase.replace("BackOff", "Backoff"))]


def _affirmed_and_denied(phrase: str) -> tuple[set[str], set[str]]:
    words = [word for word in split_words(phrase) if word != "yet"]
    denied = {word for before, word in pairwise(words) if before in _NEGATIONS}
    return set(words) - denied, denied


def says_broken(phrase: str) -> bool:
    return not _BROKEN.isdisjoint(_affirmed_and_denied(phrase)[0])


def says_at_work(phrase: str) -> bool:
    return not _AT_WORK.isdisjoint(split_words(phrase))


def reports_a_failure(sentence: str) -> bool:
    """Returns whether a message reports a failure.

    This is stricter than `says_broken`, because a sentence may mention a timeout or a Deployment called `error-pages`.
    """
    words = split_words(sentence)
    return bool(words) and (words[0] in _BROKEN or ("failed" in words and words[0] not in _PROGRESSING))


def health_of(phrase: str) -> Health | None:
    """Returns the health that a phase or similar text implies. The worst word wins, as in `CompletedWithErrors`."""
    if len(phrase) > _MAX_PHRASE_LENGTH:
        return None
    affirmed, denied = _affirmed_and_denied(phrase)
    if affirmed and affirmed <= _FAILED:
        return Health.FAILED
    if affirmed & _BROKEN:
        return Health.DEGRADED
    if affirmed & _SUSPENDED:
        return Health.SUSPENDED
    if denied & (_HEALTHY | _SUCCEEDED):
        return Health.PROGRESSING
    if affirmed and affirmed <= _SUCCEEDED:
        return Health.SUCCEEDED
    if affirmed & _SUCCEEDED:  # only one step has finished, as in `ScalingCompleted`
        return Health.HEALTHY
    if affirmed & _PROGRESSING:
        return Health.PROGRESSING
    if affirmed & _HEALTHY:
        return Health.HEALTHY
    return None
