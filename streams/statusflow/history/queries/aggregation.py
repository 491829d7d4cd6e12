"""Computes what one top adds to a report. Each figure is defined here, and described in docs/reference/history.md."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from msgspec import structs

from statusflow.diagnosis.catalogue import REASONS
from statusflow.history.coverage import ObservedTime, StoredCoverage
from statusflow.history.queries.selecting import END_OF_TIME
from statusflow.history.queries.steps import Step, StoredRoot, TimeRange
from statusflow.model.health import UNWELL

_WAITS_FOR_ROOM = {reason.code for reason in REASONS if reason.awaits_capacity}
_QUEUES = ("Workload", "PodGroup")
_UNWELL = frozenset(health.value for health in UNWELL)
_OVER = frozenset(("Succeeded", "Deleted"))
_OVER_FOR_RUNS = _OVER | {"Failed"}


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
    began_at: int
    """When it began, by the observed clock."""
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


def aggregate(found: TimeRange, coverage: StoredCoverage, hold: int, totals_of: TotalsOf) -> Iterator[UnhealthyPeriod]:
    """Adds the roots' time within the range to the totals, and yields the periods that touch the range."""
    for root, steps in found.steps_with_past():
        course = _Course.of(root, steps, coverage.of(root.cluster), found.since, found.until)
        _add_time(course, totals_of)
        _add_start(course, totals_of)
        yield from _PeriodFinder(course, hold).find()


def whole_periods(found: TimeRange, coverage: StoredCoverage, hold: int) -> Iterator[UnhealthyPeriod]:
    """Yields at least the periods that touch the range, each from its true start to its true end."""
    for root, steps in found.steps_with_past(whole_periods=True):
        yield from _PeriodFinder(_Course.of(root, steps, coverage.of(root.cluster), 0, END_OF_TIME), hold).find()


@dataclass(slots=True)
class _Course:
    """One root's steps, and when each began and ended by the observed clock."""

    root: StoredRoot
    is_run: bool
    steps: list[Step]
    clocks: list[int]
    """This list has one more item than `steps`, for the end of the range."""
    since: int
    clock_at_since: int

    @classmethod
    def of(cls, root: StoredRoot, steps: list[Step], observed: ObservedTime, since: int, until: int) -> "_Course":
        clocks = [*observed.clocks([step.time for step in steps]), observed.clock(until)]
        return cls(root, root.is_run, _across_restarts(steps), clocks, since, observed.clock(since))

    def spans(self) -> Iterator[tuple[Step, int, int]]:
        return zip(self.steps, self.clocks, self.clocks[1:], strict=False)


def _across_restarts(steps: list[Step]) -> list[Step]:
    """Corrects the steps that follow a restart without Kafka.

    A new engine does not know when a root's state began, or that the root has served before. It therefore leaves
    `available` unknown until the root serves again, and the report counts that time as not available.
    """
    if 1 not in [step.version for step in steps[1:]]:
        return steps
    corrected, is_found_down = steps[:1], False
    for step in steps[1:]:
        if step.version == 1 or is_found_down:
            is_unknown = step.available is None and step.health in ("Progressing", "Degraded", "Failed")
            is_found_down = is_unknown and corrected[-1].available is not None
            available = False if is_found_down else step.available
            step = structs.replace(step, available=available, initial=step.initial or step.version == 1)
        corrected.append(step)
    return corrected


def _add_time(course: _Course, totals_of: TotalsOf) -> None:
    """Adds the observed time that the root spent within the range."""
    root, is_run, since, earliest = course.root, course.is_run, course.since, course.clock_at_since
    over, label_set = _OVER_FOR_RUNS if is_run else _OVER, None
    for step, start, end in course.spans():
        if step.label_set != label_set:
            label_set, totals, is_counted = step.label_set, totals_of(root, step), False
        health, time = step.health, end - (start if start >= earliest else earliest)
        has_time = time > 0 and health not in over
        if not is_counted and (has_time or (step.time >= since and health != "Deleted")):
            is_counted = True
            totals.roots.add(root.number)
        if not has_time:
            continue

        if step.gpus:
            totals.gpu += time * step.gpus
        if health != "Suspended":
            totals.working += time
        if health == "Healthy" or (step.reason == "Running" and is_at_work(step)):
            totals.healthy += time
        if step.available:
            totals.serving += time
        elif step.available is not None:
            totals.not_serving += time
        if (step.cause is not None and _awaits_room(step)) or (is_run and health == "Suspended"):
            totals.queued[root.number] += time


def _awaits_room(step: Step) -> bool:
    return step.cause in _WAITS_FOR_ROOM or step.cause_kind in _QUEUES


def _add_start(course: _Course, totals_of: TotalsOf) -> None:
    """Adds how long the root took to get ready, if it was seen from its start and got ready within the range."""
    first, created = course.steps[0], course.root.created
    if first.sequence != 1 or first.initial or first.health == "Healthy" or created is None:
        return
    ready = next((step for step in course.steps if step.health == "Healthy" or (step.gpus and is_at_work(step))), None)
    if ready and ready.time >= course.since and not ready.initial:
        totals_of(course.root, ready).to_ready.append(max(0, ready.time - created))


class _PeriodFinder:
    __slots__ = ("_complete", "_course", "_gpu_lost_of_run", "_gpu_of_run", "_hold")

    def __init__(self, course: _Course, hold: int) -> None:
        self._course, self._hold = course, hold
        self._complete: list[UnhealthyPeriod] = []
        self._gpu_of_run = self._gpu_lost_of_run = 0

    def find(self) -> list[UnhealthyPeriod]:
        """Returns the root's periods that touch the range."""
        course, period, before = self._course, None, None
        for step, start, end in course.spans():
            if step.stuck or step.health in _UNWELL:
                period = self._extend_or_begin(period, step, before, start, end)
            elif period is not None and period.ended is None:
                _recover(period, step, start)
            if step.gpus:
                self._add_gpus(period, step, start, end)
            before = step

        # A period that began before the range does not count if nothing observed the range.
        is_observed = course.clocks[-1] > course.clock_at_since
        if period and (period.ended is not None or period.first.time >= course.since or is_observed):
            self._close(period)
        return self._complete

    def _extend_or_begin(
        self, period: UnhealthyPeriod | None, step: Step, before: Step | None, start: int, end: int
    ) -> UnhealthyPeriod:
        """Returns the period that this unwell step belongs to."""
        has_failed = step.health == "Failed"
        if period is not None and period.ended is not None:
            if period.is_failed_run and has_failed and before and before.health == "Failed":
                # A late Pod can turn out to have failed first.
                period.last, period.blamed = step, step if step.cause else period.blamed
                return period
            if period.is_failed_run or step.time - period.ended >= self._hold:
                self._close(period)
                period = None
            else:
                period.ended, period.has_recovered, period.time_to_recover = None, False, None
        if period is None:
            period = UnhealthyPeriod(step, step, step, start, step.initial)

        period.last = step
        if step.available is False:
            period.was_down = True
        if period.fell_at is None:
            period.fell_at = start
        has_outlasted_hold = step.health == "Degraded" and start < end and end - period.fell_at >= self._hold
        if has_failed or has_outlasted_hold or step.stuck or step.flapping:
            period.is_incident = True
        if not period.blamed.cause or (has_failed and step.cause):
            period.blamed = step
        if has_failed and self._course.is_run:
            period.is_failed_run, period.ended, period.was_found_over = True, step.time, step.initial and not before
            period.gpu_failed = self._gpu_of_run
            period.gpu_lost += self._gpu_of_run - self._gpu_lost_of_run
            self._gpu_of_run = self._gpu_lost_of_run = 0
        return period

    def _add_gpus(self, period: UnhealthyPeriod | None, step: Step, start: int, end: int) -> None:
        if step.health not in _OVER_FOR_RUNS:
            self._gpu_of_run += (end - start) * step.gpus
        if period and step.health == "Degraded":
            within_range = max(0, end - max(start, self._course.clock_at_since)) * step.gpus
            period.gpu_degraded += within_range
            period.gpu_lost += within_range
            self._gpu_lost_of_run += within_range

    def _close(self, period: UnhealthyPeriod) -> None:
        if not period.was_found_over and (period.ended is None or period.ended >= self._course.since):
            self._complete.append(period)


def _recover(period: UnhealthyPeriod, step: Step, now: int) -> None:
    """Takes a step of an open period at which the root is not unwell. `now` is by the observed clock."""
    period.has_recovered = is_at_work(step) or step.health == "Succeeded"
    if period.has_recovered or step.health in ("Suspended", "Deleted"):
        period.ended, period.ended_as = step.time, step.health
    if period.ended is not None or (step.available and not step.cause):
        period.fell_at = None
    # The duration is unknown if the period contains a gap or began before the root was first seen.
    if period.has_recovered and not period.first.initial and now - period.began_at == step.time - period.first.time:
        period.time_to_recover = now - period.began_at


def cause_of(step: Step) -> str:
    """Returns the reason to count the step under. The kubelet alternates between two words for one failed pull."""
    return "ImagePullBackOff" if step.cause == "ErrImagePull" else step.cause or step.reason or step.health
