"""Computes what one top adds to a report. Each figure is defined here, and described in docs/history.md."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from msgspec import structs

from statusflow.diagnosis.catalogue import REASONS
from statusflow.history.coverage import ObservedTime, StoredCoverage
from statusflow.history.queries.selecting import END_OF_TIME
from statusflow.history.queries.steps import Step, StoredRoot, TimeRange

_WAITS_FOR_ROOM = {reason.code for reason in REASONS if reason.awaits_capacity}
_QUEUES = ("Workload", "PodGroup")


@dataclass(slots=True)
class Totals:
    """The sums of one group. Times are observed milliseconds, and GPU time is those multiplied by the GPUs."""

    roots: set[int] = field(default_factory=set)
    """Those that existed in the range. For a Node or a cause, those that had an incident."""
    working: int = 0
    """The time in which its roots were meant to work."""
    healthy: int = 0
    serving: int = 0
    not_serving: int = 0
    queued: Counter[int] = field(default_factory=Counter)
    """By root."""
    to_ready: list[int] = field(default_factory=list)
    to_recover: list[int] = field(default_factory=list)
    failures: Counter[tuple[bool, str]] = field(default_factory=Counter)
    """One for each incident: whether its first cause was the infrastructure's, and that cause."""
    failed_runs: int = 0
    gpu: int = 0
    gpu_degraded: int = 0
    gpu_failed: int = 0
    gpu_lost: int = 0

    def add(self, period: "UnhealthyPeriod") -> None:
        """Adds what the period cost."""
        self.gpu_degraded += period.gpu_degraded
        self.gpu_failed += period.gpu_failed
        self.gpu_lost += period.gpu_lost
        self.failed_runs += period.is_failed_run

    def add_share(self, period: "UnhealthyPeriod", *, is_first: bool) -> None:
        """Adds a top's share in an incident. The incident itself counts only with the first top of this group."""
        self.roots.add(period.first.root)
        if period.time_to_recover is not None:
            self.to_recover.append(period.time_to_recover)
        if is_first:
            self.failures[period.blamed.infrastructure, cause_of(period.blamed)] += 1


@dataclass(slots=True)
class UnhealthyPeriod:
    """The time from when a top became unwell until it recovered.

    A relapse within the hold continues the same period.
    """

    first: Step
    blamed: Step
    """The step whose first cause counts."""
    last: Step
    """The last step at which the top was unwell."""
    is_incident: bool
    fell_at: int | None = None
    """When the top last became unwell after it had served, by the observed clock."""
    ended: int | None = None
    ended_as: str = ""
    """The health with which it ended."""
    has_recovered: bool = False
    time_to_recover: int | None = None
    """None unless it has recovered, and was observed from its start to its end."""
    was_down: bool = False
    is_failed_run: bool = False
    was_found_over: bool = False
    """A first listing found the run failed. It did so at some earlier time, and may have been counted then."""
    gpu_degraded: int = 0
    gpu_failed: int = 0
    gpu_lost: int = 0


TotalsOf = Callable[[StoredRoot, Step], Totals]
"""Gives the totals to which a root's time goes from this step on. It is asked again whenever the labels change."""


def is_at_work(step: Step) -> bool:
    """Tells whether the root is working as it should. Jobs and bare Pods are Progressing for as long as they run."""
    if step.health == "Healthy":
        return True
    return step.health == "Progressing" and step.reason == "Running" and not (step.cause or step.stuck)


class _RootAggregator:
    """Goes through one root's steps. It adds the root's time to the totals, and finds its unhealthy periods."""

    def __init__(self, root: StoredRoot, observed: ObservedTime, since: int, hold: int) -> None:
        self._root, self._is_run, self._clock = root, root.is_run, observed.clock
        self._since, self._from, self._hold = since, observed.clock(since), hold
        self._period: UnhealthyPeriod | None = None
        self._complete: list[UnhealthyPeriod] = []
        self._is_found_down = False
        self._gpu_of_run = self._gpu_lost_of_run = 0

    def run(self, steps: Sequence[Step], until: int, totals_of: TotalsOf) -> list[UnhealthyPeriod]:
        """Returns the periods that touch the range."""
        first, before = steps[0], None
        is_starting = first.sequence == 1 and not first.initial and first.health != "Healthy"
        times = [*map(self._clock, [step.time for step in steps]), self._clock(until)]
        for step, start, end in zip(steps, times, times[1:], strict=False):
            if before is not None and (step.version == 1 or self._is_found_down):
                step = self._after_restart(step, before)
            if before is None or before.label_set != step.label_set:
                totals, is_counted = totals_of(self._root, step), False
            if is_starting and (step.health == "Healthy" or (step.gpus and is_at_work(step))):
                is_starting = False
                self._add_start(totals, step)

            if step.stuck or step.health in ("Degraded", "Failed"):
                self._fall(step, before, start)
            elif (period := self._period) and period.ended is None:
                self._recover(period, step)

            has_time = self._add_time(totals, step, start, end)
            if not is_counted and (has_time or (step.time >= self._since and step.health != "Deleted")):
                is_counted = True
                totals.roots.add(step.root)
            before = step

        # A trouble from before the range is no part of it if nobody observed the range.
        if (last := self._period) and (last.ended is not None or last.first.time >= self._since or end > self._from):
            self._end_period(last)
        return self._complete

    def _after_restart(self, step: Step, before: Step) -> Step:
        """An engine that sees a known root anew does not know when its state began, nor that it has served before.

        It therefore leaves `available` unknown until the root serves again.
        """
        is_unknown = step.available is None and step.health in ("Progressing", "Degraded", "Failed")
        self._is_found_down = is_unknown and before.available is not None
        available = False if self._is_found_down else step.available
        return structs.replace(step, available=available, initial=step.initial or step.version == 1)

    def _add_time(self, totals: Totals, step: Step, start: int, end: int) -> bool:
        """Adds a step's time, given by the observed clock. Tells whether any of it counted."""
        health, period = step.health, self._period
        if start == end or health in ("Deleted", "Succeeded") or (health == "Failed" and self._is_run):
            return False
        if period and period.fell_at is not None and health in ("Degraded", "Failed"):
            period.is_incident = period.is_incident or end - period.fell_at >= self._hold
        self._gpu_of_run += (end - start) * step.gpus
        if (time := end - (start if start >= self._from else self._from)) <= 0:
            return False

        totals.gpu += (gpu := time * step.gpus)
        if health != "Suspended":
            totals.working += time
        if is_at_work(step):
            totals.healthy += time
        elif health == "Degraded" and period:
            period.gpu_degraded += gpu
            period.gpu_lost += gpu
            self._gpu_lost_of_run += gpu
        if step.available:
            totals.serving += time
        elif step.available is not None:
            totals.not_serving += time
        if step.cause in _WAITS_FOR_ROOM or step.cause_kind in _QUEUES or (health == "Suspended" and self._is_run):
            totals.queued[step.root] += time
        return True

    def _add_start(self, totals: Totals, ready: Step) -> None:
        if ready.time >= self._since and (created := self._root.created) is not None and not ready.initial:
            totals.to_ready.append(max(0, ready.time - created))

    def _fall(self, step: Step, before: Step | None, now: int) -> None:
        period, has_failed = self._period, step.health == "Failed"
        if period and period.is_failed_run and has_failed and before and before.health == "Failed":
            # A late Pod can turn out to have failed first.
            period.last, period.blamed = step, step if step.cause else period.blamed
            return
        if period and period.ended is not None and (period.is_failed_run or step.time - period.ended >= self._hold):
            self._end_period(period)
        if not self._period:
            self._period = UnhealthyPeriod(step, step, step, is_incident=step.initial)
        period = self._period
        period.last, period.ended, period.has_recovered = step, None, False
        period.was_down = period.was_down or (step.available is not None and not step.available)
        if period.fell_at is None:
            period.fell_at = now
        period.is_incident = period.is_incident or has_failed or step.stuck or step.flapping
        if not period.blamed.cause or (has_failed and step.cause):
            period.blamed = step
        if has_failed and self._is_run:
            period.is_failed_run, period.ended, period.was_found_over = True, step.time, step.initial and not before
            period.gpu_failed = self._gpu_of_run
            period.gpu_lost += self._gpu_of_run - self._gpu_lost_of_run
            self._gpu_of_run = self._gpu_lost_of_run = 0

    def _recover(self, period: UnhealthyPeriod, step: Step) -> None:
        period.has_recovered = is_at_work(step) or step.health == "Succeeded"
        if period.has_recovered or step.health in ("Suspended", "Deleted"):
            period.ended, period.ended_as = step.time, step.health
        if period.ended is not None or (step.available and not step.cause):
            period.fell_at = None

    def _end_period(self, period: UnhealthyPeriod) -> None:
        self._period = None
        if period.was_found_over or (period.ended is not None and period.ended < self._since):
            return
        if period.has_recovered and period.ended is not None and not period.first.initial:
            began, ended = period.first.time, period.ended
            # With a gap in it, or before it, nobody knows how long it took.
            if self._clock(ended) - self._clock(began) == ended - began:
                period.time_to_recover = ended - began
        self._complete.append(period)


def aggregate(found: TimeRange, coverage: StoredCoverage, hold: int, totals_of: TotalsOf) -> Iterator[UnhealthyPeriod]:
    """Adds the roots' time within the range to the totals, and yields the periods that touch the range."""
    for root, steps in found.steps_with_past():
        aggregator = _RootAggregator(root, coverage.of(root.cluster), found.since, hold)
        yield from aggregator.run(steps, found.until, totals_of)


def whole_periods(found: TimeRange, coverage: StoredCoverage, hold: int) -> Iterator[UnhealthyPeriod]:
    """Yields at least the periods that touch the range, each from its true start to its true end."""
    for root, steps in found.steps_with_past(whole_periods=True):
        aggregator = _RootAggregator(root, coverage.of(root.cluster), 0, hold)
        yield from aggregator.run(steps, END_OF_TIME, lambda *_: Totals())


def cause_of(step: Step) -> str:
    """Returns the reason to count the step under. The kubelet alternates between two words for one failed pull."""
    return "ImagePullBackOff" if step.cause == "ErrImagePull" else step.cause or step.reason or step.health
