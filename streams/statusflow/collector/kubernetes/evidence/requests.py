"""Makes the requests of one cluster's look-ups, each within the rate, a time and a size."""

import asyncio
import logging
import time
from dataclasses import dataclass
from enum import StrEnum

from statusflow.collector.kubernetes.api import Api, Query
from statusflow.collector.kubernetes.evidence.limits import LookupLimits
from statusflow.collector.kubernetes.failures import Reason, RequestFailure

_MAX_REFUSED_NAMESPACES = 20
_LONGEST_RETRY_AFTER = 60

log = logging.getLogger(__name__)


class Outcome(StrEnum):
    """The `outcome` label of the counter of look-ups."""

    ANSWERED = "Answered"
    MISSING = "Missing"
    FORBIDDEN = "Forbidden"
    SLOW = "Slow"
    TOO_LARGE = "TooLarge"
    FAILED = "Failed"
    DROPPED = "Dropped"


# The kubelet answers 400 for a container that has no such run.
_OUTCOMES = {
    Reason.FORBIDDEN: Outcome.FORBIDDEN,
    Reason.NOT_SERVED: Outcome.MISSING,
    Reason.BAD_REQUEST: Outcome.MISSING,
    Reason.SILENT: Outcome.SLOW,
}


class NoAnswer(Exception):
    def __init__(self, outcome: Outcome) -> None:
        super().__init__(outcome)
        self.outcome = outcome


@dataclass(frozen=True)
class Right:
    """What a role must allow for one kind of request."""

    verb: str
    group: str
    resource: str
    loss: str
    """What is lost without it, as the end of a sentence."""
    namespaced: bool = True

    def __str__(self) -> str:
        return f"{self.verb} {self.resource}" + (f" of {self.group}" if self.group else "")


class Requests:
    def __init__(self, cluster: str, api: Api, limits: LookupLimits) -> None:
        self.is_stopped = False
        """The server has turned out to be another cluster, so none of its answers may be used."""
        self._cluster, self._api, self._limits = cluster, api, limits
        self._tokens, self._counted_at = float(limits.burst), time.monotonic()
        self._refused: dict[Right, dict[str, float]] = {}
        """For each right, the namespaces in which it was refused, and until when it is not tried there."""
        self._granted: set[tuple[Right, str]] = set()

    def delay(self) -> float:
        """Tells how long it is until the rate allows a request."""
        now, limits = time.monotonic(), self._limits
        self._tokens = min(limits.burst, self._tokens + (now - self._counted_at) * limits.requests_per_second)
        self._counted_at = now
        return max(0, 1 - self._tokens) / limits.requests_per_second

    def is_refused(self, right: Right, namespace: str) -> bool:
        """Each refusal is a line in the cluster's audit log, so a right that is missing is rarely tried."""
        now, refused = time.monotonic(), self._refused.get(right, {})
        for place in [place for place, until in refused.items() if until <= now]:
            del refused[place]
        is_widespread = len(refused) >= _MAX_REFUSED_NAMESPACES and (right, namespace) not in self._granted
        return namespace in refused or is_widespread

    async def get(self, right: Right, namespace: str, path: str, query: Query, max_bytes: int) -> bytes:
        """Gives at most `max_bytes` of the reply. Raises `NoAnswer`."""
        if self.is_refused(right, namespace):
            raise NoAnswer(Outcome.FORBIDDEN)
        delay = self.delay()
        self._tokens -= 1
        if delay:
            await asyncio.sleep(delay)
        if self.is_stopped:
            raise NoAnswer(Outcome.FAILED)
        try:
            async with asyncio.timeout(self._limits.request_seconds):
                body = await self._read(path, query, max_bytes)
        except TimeoutError:
            raise NoAnswer(Outcome.SLOW) from None
        except RequestFailure as failure:
            log.debug("%s: %s: %s", self._cluster, path, failure.message)
            if failure.reason is Reason.FORBIDDEN:
                self._note_refusal(right, namespace)
            elif failure.reason is Reason.THROTTLED:
                pause = min(failure.retry_after or 1, _LONGEST_RETRY_AFTER)
                self.delay()
                self._tokens = min(self._tokens, -pause * self._limits.requests_per_second)
            raise NoAnswer(_OUTCOMES.get(failure.reason, Outcome.FAILED)) from None
        self._granted.add((right, namespace))
        return body

    async def get_whole(self, right: Right, namespace: str, path: str, query: Query, max_bytes: int) -> bytes:
        """Works like `get`, but raises `NoAnswer` if the reply is longer than `max_bytes`."""
        if len(body := await self.get(right, namespace, path, query, max_bytes + 1)) > max_bytes:
            raise NoAnswer(Outcome.TOO_LARGE)
        return body

    async def _read(self, path: str, query: Query, max_bytes: int) -> bytes:
        body = bytearray()
        async with self._api.open(path, query, {"Accept": "application/json, */*"}) as response:
            while len(body) < max_bytes and (chunk := await response.content.read(max_bytes - len(body))):
                body += chunk
        return bytes(body)

    def _note_refusal(self, right: Right, namespace: str) -> None:
        if right not in self._refused:
            where = f" in {namespace}" if namespace else ""
            log.warning("%s: no permission to %s%s, so %s", self._cluster, right, where, right.loss)
        self._refused.setdefault(right, {})[namespace] = time.monotonic() + self._limits.forbidden_pause
        self._granted.discard((right, namespace))
