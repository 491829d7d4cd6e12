"""Reads the log of each failed run of a container, once for each run."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import msgspec

from statusflow._util import wall_clock
from statusflow.collector.kubernetes.evidence.finder import Finder, FinderContext
from statusflow.collector.kubernetes.evidence.log_tail import READ_LOGS, LogTail, read_tail
from statusflow.collector.kubernetes.evidence.requests import NoAnswer, Outcome
from statusflow.collector.kubernetes.evidence.scheduler import Lookup, Urgency
from statusflow.collector.kubernetes.evidence.sender import about
from statusflow.ingest.events import WatchEvent
from statusflow.ingest.logs.signatures import Signature, summarize
from statusflow.kinds.children.evidence import About, Evidence, Topic
from statusflow.kinds.children.pod_exits import has_log, is_shut_down
from statusflow.kinds.children.pod_fields import ContainerStatus, Pod, Terminated, read_pod
from statusflow.kinds.declaration import POD
from statusflow.model.times import parse_time

LINES = 300
FRESH_SECONDS = 600
RECOVERED_SECONDS = 3600
"""If a container is running again, the log of its last failure is read only if it is more recent than this."""

_SLACK_SECONDS = 2
"""A Pod's times are cut to whole seconds, and the runtime may stamp a last line just after the exit."""
_STOPPED = (137, 143)
"""The exit codes of SIGKILL and SIGTERM."""


@dataclass(frozen=True, slots=True)
class _Run:
    container: str
    exit_code: int
    started: float
    finished_at: str
    places: tuple[bool, ...]
    """The values of `previous` under which the kubelet may have its log, the likelier first."""

    @property
    def finished(self) -> float:
        return parse_time(self.finished_at) or 0

    def may_have_written(self, tail: LogTail) -> bool:
        if not (tail.times and self.finished):
            return bool(tail.text.strip())
        return self.started <= tail.times[-1] <= self.finished + _SLACK_SECONDS

    def is_too_late(self, tail: LogTail) -> bool:
        """Returns whether the log may be the next run's. A first restart can happen in the same second as the exit."""
        return bool(tail.times) and self.started < self.finished <= tail.times[0]


class ExitLogs(Finder):
    def __init__(self, context: FinderContext, signatures: Sequence[Signature], *, keeps_line: bool) -> None:
        super().__init__(context)
        self._signatures, self._keeps_line = signatures, keeps_line
        self._seen: dict[str, dict[str, tuple[str, int]]] = {}
        """The last failure of each container that was queued, by its Pod's uid."""

    def sent(self, event: WatchEvent) -> None:
        if event.group_kind != POD:
            return
        uid = event.metadata.uid
        if event.deleted:
            for name in self._seen.pop(uid, ()):
                self._context.scheduler.cancel(Topic.EXIT, f"{uid}/{name}")
        elif b'"terminated"' in bytes(event.status):  # most Pods need not be parsed
            pod = read_pod(event)
            for container in (*pod.status.init_container_statuses, *pod.status.container_statuses):
                if run := _failed_run(pod, container):
                    seen, failure = self._seen.setdefault(uid, {}), (run.finished_at, run.exit_code)
                    if seen.get(run.container) != failure:
                        seen[run.container] = failure
                        self._queue(about(event), pod, run)

    def _queue(self, subject: About, pod: Pod, run: _Run) -> None:
        urgency = Urgency.FRESH if wall_clock.now() - run.finished < FRESH_SECONDS else Urgency.OLD
        lookup = Lookup(
            Topic.EXIT,
            f"{subject.uid}/{run.container}",
            partial(self._look_up, subject, run),
            Urgency.ASKED if self._context.is_asked(subject.name) else urgency,
            owner=pod.metadata.controller.uid if pod.metadata.controller else subject.uid,
            time=run.finished,
            node=pod.spec.node_name,
            needs=(READ_LOGS, subject.namespace),
            retries=2,  # a failed Job never gives another exit to read
        )
        self._context.scheduler.add(lookup)

    async def _look_up(self, subject: About, run: _Run) -> None:
        summary = await asyncio.to_thread(summarize, await self._log_of(subject, run), self._signatures)
        if not self._keeps_line:
            summary = msgspec.structs.replace(summary, line="")
        await self._context.sender.room()
        # A later run may have failed meanwhile, and this must not replace its evidence.
        failure = run.finished_at, run.exit_code
        if self._seen.get(subject.uid, {}).get(run.container, failure) == failure:
            evidence = Evidence(Topic.EXIT, run.container, run.finished_at, exit_code=run.exit_code, log=summary)
            self._context.sender.send(subject, evidence)

    async def _log_of(self, subject: About, run: _Run) -> str:
        doubtful = None
        for previous in run.places:
            try:
                tail = await read_tail(self._context.requests, subject, run.container, LINES, previous=previous)
            except NoAnswer as no_answer:
                if no_answer.outcome is not Outcome.MISSING:
                    raise
                continue
            if run.may_have_written(tail):
                if previous or not run.is_too_late(tail):
                    return tail.text
                doubtful = tail.text
        if doubtful is None:
            raise NoAnswer(Outcome.MISSING)
        return doubtful


def _failed_run(pod: Pod, container: ContainerStatus) -> _Run | None:
    state = container.state
    exit = state.terminated or container.last_state.terminated
    if exit and state.terminated and _was_stopped(pod, container, exit):
        # It may have failed before, in the run that the kubelet now calls the previous one.
        exit = container.last_state.terminated
    if not exit or not exit.exit_code or not has_log(exit):
        return None
    is_last_state = exit is not state.terminated
    if is_last_state and _was_stopped(pod, container, exit):
        return None

    places = (False, True) if not is_last_state else (True, False) if state.waiting else (True,)
    run = _Run(container.name, exit.exit_code, parse_time(exit.started_at or "") or 0, exit.finished_at or "", places)
    has_recovered = is_last_state and not state.waiting and wall_clock.now() - run.finished > RECOVERED_SECONDS
    return None if has_recovered else run


def _was_stopped(pod: Pod, container: ContainerStatus, exit: Terminated) -> bool:
    """Tells whether the kubelet ended the run, because the Pod is being deleted or has no more use for a sidecar."""
    if exit.exit_code in _STOPPED and exit.reason != "OOMKilled" and is_shut_down(pod, container):
        return True
    if (deadline := parse_time(pod.metadata.deletion_timestamp)) is None:
        return False
    began = deadline - (pod.metadata.deletion_grace_period_seconds or 0)
    finished = parse_time(exit.finished_at or "") or began
    return finished > began or (finished == began and exit.exit_code in _STOPPED)
