"""Notices that a job which holds GPUs, and used to write its log regularly, has fallen silent.

Only the times of the last lines are kept.
"""

import math
import random
import time
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

from statusflow._util import wall_clock
from statusflow.collector.kubernetes.evidence.finder import Finder, FinderContext
from statusflow.collector.kubernetes.evidence.log_tail import READ_LOGS, LogTail, read_tail
from statusflow.collector.kubernetes.evidence.scheduler import Lookup, Urgency
from statusflow.collector.kubernetes.evidence.sender import about
from statusflow.ingest.events import WatchEvent
from statusflow.kinds.children.evidence import About, Evidence, Topic
from statusflow.kinds.children.pod_fields import read_pod
from statusflow.kinds.declaration import POD
from statusflow.kinds.quantities import gpus_in
from statusflow.model.times import format_time, parse_time

MAX_PODS = 1000
LINES = 100
START_SECONDS = 600
"""Many ranks write only while they start, so the lines of this time do not count as regular output."""
REGULAR_LINES = 20
REGULAR_LINES_AFTER_START = 5
SILENT_SECONDS = 1800
SILENT_PAUSES = 10


@dataclass(slots=True)
class OutputHistory:
    """What the looks at one run's log have shown."""

    started: float
    lines: int = 0
    lines_after_start: int = 0
    longest_pause: float = 0
    last_line: float = 0
    looked_at: float = 0
    unfinished: int = 0
    """The length of a last line that has no end yet. A progress bar grows in this way, and gets no new stamp."""
    grew_at: float = 0

    def take(self, tail: LogTail, now: float) -> None:
        new = [moment for moment in tail.times if moment > self.last_line and moment >= self.started]
        pauses = [later - earlier for earlier, later in pairwise(new)]
        if new and self.last_line:
            # If the tail does not reach back to the last look, lines were missed, and the pause lasted only until then.
            has_gap = tail.times[0] > self.last_line
            pauses.append((self.looked_at if has_gap else new[0]) - self.last_line)
        self.longest_pause = max([self.longest_pause, *pauses])
        self.lines += len(new)
        self.lines_after_start += sum(moment >= self.started + START_SECONDS for moment in new)
        self.last_line, self.looked_at = max(new, default=self.last_line), now

        unfinished = len(tail.text.rpartition("\n")[2])
        if unfinished and unfinished != self.unfinished:
            self.grew_at = now
        self.unfinished = unfinished

    def evidence(self) -> Evidence | None:
        if self.lines < REGULAR_LINES or self.lines_after_start < REGULAR_LINES_AFTER_START:
            return None
        pause = max(1, math.ceil(self.longest_pause))
        is_silent = self.looked_at - max(self.last_line, self.grew_at) >= max(SILENT_SECONDS, SILENT_PAUSES * pause)
        return Evidence(Topic.OUTPUT, time=format_time(int(self.last_line)) if is_silent else "", longest_pause=pause)


@dataclass(slots=True)
class _Job:
    pod: About
    container: str
    node: str
    history: OutputHistory
    due: float


class OutputTimes(Finder):
    def __init__(self, context: FinderContext) -> None:
        super().__init__(context)
        self._jobs: dict[str, _Job] = {}

    def sent(self, event: WatchEvent) -> None:
        context, uid = self._context, event.metadata.uid
        if event.group_kind != POD or not (context.asked_names is None or context.is_asked(event.metadata.name)):
            return
        found, known = _running_job(event), self._jobs.get(uid)
        if known and found and found.history.started == known.history.started:
            return
        if known:
            del self._jobs[uid]
            context.scheduler.cancel(Topic.OUTPUT, uid)
            context.sender.take_back(known.pod, Topic.OUTPUT)
        if found and len(self._jobs) < MAX_PODS:
            spread = 0 if context.asked_names else random.uniform(0, context.limits.output_interval)
            found.due = time.monotonic() + max(0, found.history.started + START_SECONDS - wall_clock.now()) + spread
            self._jobs[uid] = found

    def tick(self, now: float) -> None:
        urgency = Urgency.ASKED if self._context.asked_names else Urgency.ROUTINE
        for uid, job in self._jobs.items():
            if job.due <= now:
                job.due = now + self._context.limits.output_interval
                look_up, needs = partial(self._look_up, job), (READ_LOGS, job.pod.namespace)
                # The present time puts it behind the look-ups of failed containers, whose times are earlier.
                lookup = Lookup(Topic.OUTPUT, uid, look_up, urgency, time=wall_clock.now(), node=job.node, needs=needs)
                self._context.scheduler.add(lookup)

    async def _look_up(self, job: _Job) -> None:
        tail = await read_tail(self._context.requests, job.pod, job.container, LINES)
        if not tail.times:
            return  # the log has just been rotated, which is no sign of silence
        job.history.take(tail, wall_clock.now())
        await self._context.sender.room()
        if self._jobs.get(job.pod.uid) is job and (evidence := job.history.evidence()):
            self._context.sender.send(job.pod, evidence)


def _running_job(event: WatchEvent) -> _Job | None:
    """Gives the first running container with GPUs, of a Pod that runs to completion."""
    spec = bytes(event.spec)
    if b"gpu" not in spec or not (b'"Never"' in spec or b'"OnFailure"' in spec):  # most Pods need not be parsed
        return None
    pod = read_pod(event)
    if pod.leaving or pod.spec.always_restarts or pod.status.phase != "Running":
        return None
    for container in pod.status.container_statuses:
        resources, running = pod.spec.container(container.name).resources, container.state.running
        if running and resources and gpus_in(resources.limits) and (started := parse_time(running.started_at or "")):
            return _Job(about(event), container.name, pod.spec.node_name, OutputHistory(started), 0)
    return None
