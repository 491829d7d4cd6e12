"""Decides which of a cluster's look-ups runs next, and bounds how many wait and how many run."""

import asyncio
import logging
from collections import Counter
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from enum import IntEnum

from statusflow.collector.kubernetes.evidence.limits import LookupLimits
from statusflow.collector.kubernetes.evidence.requests import NoAnswer, Outcome, Requests, Right
from statusflow.collector.kubernetes.failures import RequestFailure
from statusflow.kinds.children.evidence import Topic

log = logging.getLogger(__name__)


class Urgency(IntEnum):
    ASKED = 0
    """It is about a Pod of the root that a command names."""
    FRESH = 1
    OLD = 2
    ROUTINE = 3


@dataclass(eq=False, slots=True)
class Lookup:
    topic: Topic
    subject: str
    """A later look-up of the same topic and subject replaces one that still waits."""
    run: Callable[[], Awaitable[None]]
    """It sends what it finds, or raises `NoAnswer`."""
    urgency: Urgency = Urgency.FRESH
    owner: str = ""
    """Owners take turns, so the first few look-ups of each come before the rest of any."""
    time: float = 0
    """Among the look-ups of one owner, the one with the earliest time runs first."""
    node: str = ""
    """The Node whose kubelet answers it, if one does."""
    needs: tuple[Right, str] | None = None
    """A right and a namespace. While that is refused, the look-up is not even queued."""
    retries: int = 0
    """How often it is tried again after the server was slow or failed."""

    @property
    def group(self) -> tuple[Urgency, str]:
        return self.urgency, self.owner


class Scheduler:
    def __init__(self, cluster: str, requests: Requests, limits: LookupLimits) -> None:
        self.outcomes = Counter({(topic, outcome): 0 for topic in Topic for outcome in Outcome})
        self._cluster, self._requests, self._limits = cluster, requests, limits
        self._waiting: dict[tuple[Topic, str], Lookup] = {}
        self._running: set[Lookup] = set()
        self._turns = Counter[tuple[Urgency, str]]()
        """How many look-ups each owner has had since it last had none waiting."""
        self._changed = asyncio.Event()
        self._has_logged_error = False

    def add(self, lookup: Lookup) -> None:
        """Never waits, because a watch calls it."""
        if self._is_refused(lookup):
            self.outcomes[lookup.topic, Outcome.FORBIDDEN] += 1
            return
        self._waiting[lookup.topic, lookup.subject] = lookup
        if len(self._waiting) > self._limits.queued:
            self._drop_the_last()
        self._changed.set()

    def cancel(self, topic: Topic, subject: str) -> None:
        if self._waiting.pop((topic, subject), None):
            self.outcomes[topic, Outcome.MISSING] += 1

    def has_pending(self, matters: Callable[[Lookup], bool]) -> bool:
        return any(map(matters, self._running)) or any(map(matters, self._waiting.values()))

    async def run(self) -> None:
        """Ends only by cancellation."""
        async with asyncio.TaskGroup() as tasks:
            while True:
                # The choice is made only once a request may go, so what is urgent overtakes all that waits.
                while delay := self._requests.delay():
                    await asyncio.sleep(delay)
                self._changed.clear()
                if lookup := self._take_next():
                    self._running.add(lookup)
                    tasks.create_task(self._run(lookup))
                    await asyncio.sleep(0)  # lets it count its request against the rate
                else:
                    await self._changed.wait()

    def _take_next(self) -> Lookup | None:
        if len(self._running) >= self._limits.at_once:
            return None
        by_node = Counter(lookup.node for lookup in self._running if lookup.node)
        busy = {node for node, count in by_node.items() if count >= self._limits.at_once_per_node}
        ready, turns = (lookup for lookup in self._waiting.values() if lookup.node not in busy), self._turns
        if not (first := min(ready, key=lambda one: (one.urgency, turns.get(one.group, 0), one.time), default=None)):
            return None
        del self._waiting[first.topic, first.subject]
        turns[first.group] += 1
        groups = {lookup.group for lookup in self._waiting.values()}
        self._turns = Counter({group: count for group, count in turns.items() if group in groups})
        return first

    def _drop_the_last(self) -> None:
        """Drops the tenth that would run last, so that a full queue is not sorted for each new look-up."""
        turns, places = self._turns.copy(), {}
        for key, lookup in sorted(self._waiting.items(), key=lambda item: item[1].time):
            places[key] = lookup.urgency, turns[lookup.group], -lookup.time
            turns[lookup.group] += 1
        for key in sorted(places, key=places.__getitem__)[self._limits.queued * 9 // 10 :]:
            self.outcomes[self._waiting.pop(key).topic, Outcome.DROPPED] += 1

    async def _run(self, lookup: Lookup) -> None:
        outcome = Outcome.FAILED
        try:
            await lookup.run()
            outcome = Outcome.ANSWERED
        except NoAnswer as no_answer:
            outcome = no_answer.outcome
        except RequestFailure as failure:
            log.debug("%s: a look-up of %s: %s", self._cluster, lookup.topic, failure.message)
        except Exception as error:
            self.log_error(error)
        finally:
            self._running.discard(lookup)
            self._changed.set()
        self.outcomes[lookup.topic, outcome] += 1
        if outcome is Outcome.FORBIDDEN:
            for key in [key for key, other in self._waiting.items() if self._is_refused(other)]:
                self.outcomes[self._waiting.pop(key).topic, Outcome.FORBIDDEN] += 1
        elif outcome in (Outcome.SLOW, Outcome.FAILED) and lookup.retries:
            await asyncio.sleep(self._limits.retry_after)
            if (lookup.topic, lookup.subject) not in self._waiting:
                self.add(replace(lookup, retries=lookup.retries - 1, urgency=Urgency.OLD))

    def log_error(self, error: Exception) -> None:
        """A mistake of ours must not end the watches. Only its type is logged, because its text may quote a log."""
        level = logging.DEBUG if self._has_logged_error else logging.WARNING
        log.log(level, "%s: a look-up failed with %s, and its detail is left out", self._cluster, type(error).__name__)
        self._has_logged_error = True

    def _is_refused(self, lookup: Lookup) -> bool:
        return lookup.needs is not None and self._requests.is_refused(*lookup.needs)
