"""Counts how many times in a row a Pod's container has failed.

A single status does not show that. A container that crashes at once is first reported as running and ready, a container
that a probe kills goes from running to running, and `lastState` can be empty. So each version of the Pod adds to what
was known from the previous one.
"""

import msgspec
from msgspec import structs

from statusflow.kinds.children.findings import Ending, Finding
from statusflow.kinds.children.pod_exits import (
    duration,
    exit_finding,
    failure_reason,
    has_vanished,
    is_restarting,
    is_shut_down,
)
from statusflow.kinds.children.pod_fields import ContainerStatus, Pod
from statusflow.kinds.children.pod_reasons import EXITED
from statusflow.kinds.conditions import find
from statusflow.model.times import parse_time

FORGIVEN_AFTER = 600
"""The kubelet resets its back-off after a run this long, so the failure that ends such a run counts as a first one."""
_SLOW_LOOP_SECONDS, _FAILURES_IN_A_SLOW_LOOP = 3600, 3
"""Failures after runs of up to an hour, as with a memory leak, are a loop too, but only from the third."""
_PROOF_SECONDS_FOR_EACH_FAILURE, _MAX_COUNTED_FAILURES = 15, 20


def failures_in_a_loop(*, is_job: bool) -> int:
    """Returns how many failures in a row make a loop. A job is designed to be retried, so it gets one more."""
    return 3 if is_job else 2


def proof_seconds(ran: float, failures: int) -> float:
    """Returns how long a container that kept failing after `ran` seconds must run to count as recovered.

    A server that crashed twice while its database started recovers soon. After an hour of crashes, recovery takes
    longer.
    """
    return max(2 * min(ran, FORGIVEN_AFTER), _PROOF_SECONDS_FOR_EACH_FAILURE * min(failures, _MAX_COUNTED_FAILURES))


class Restarts(msgspec.Struct, frozen=True, omit_defaults=True, gc=False):
    """The restart history of the container that exited last, among those that the kubelet restarts in place."""

    container: str
    ends: int
    """How often the container has exited, for whatever reason."""
    failures: int
    """How many of the latest exits were failures, each soon after the previous one."""
    ran: float = 0
    """How long the container ran before its latest exit."""
    well_since: float | None = None
    """Since when the container has been running and ready again."""
    alike_since: float | None = None
    """When the current series of failures with one exit code began. None if that was before the Pod was seen."""
    is_job: bool = False
    slow_failures: int = 0
    """Like `failures`, but for runs of up to an hour. It stays 0 until a failure is seen to end a long run."""

    @property
    def is_loop(self) -> bool:
        is_slow_loop = self.slow_failures >= _FAILURES_IN_A_SLOW_LOOP
        return is_slow_loop or self.failures >= failures_in_a_loop(is_job=self.is_job)

    @property
    def proven_at(self) -> float | None:
        """When the current run will have lasted clearly longer than the run that failed."""
        return None if self.well_since is None else self.well_since + self.proof_seconds

    @property
    def proof_seconds(self) -> float:
        usual = proof_seconds(self.ran, self.failures)
        return max(usual, 2 * self.ran) if self.slow_failures >= _FAILURES_IN_A_SLOW_LOOP else usual


def ends_of(container: ContainerStatus) -> int:
    """Returns how often the container has exited. The restart count omits an exit until the container starts again."""
    is_between_runs = container.state.terminated or (container.state.waiting and container.last_state.terminated)
    return container.restart_count + bool(is_between_runs)


def read(pod: Pod) -> tuple[Finding | None, Restarts | None]:
    """Returns the latest exit of a container that is restarted in place, and the restarts that this status shows.

    The exit may be a clean one, after a probe's SIGTERM.
    """
    if not (restarted := _restarted(pod)):
        return None, None
    found = [_of_container(pod, container, init) for container, init in restarted]
    latest = max(_ended_at(*one) for one in found)

    def goes_on_looping(restarts: Restarts) -> bool:
        return restarts.is_loop and (restarts.proven_at or latest) >= latest

    return max(
        found, key=lambda one: (one[1].is_loop and one[1].well_since is None, goes_on_looping(one[1]), _ended_at(*one))
    )


def following(
    crash: Finding | None, now: Restarts, earlier_crash: Finding | None, earlier: Restarts
) -> tuple[Finding | None, Restarts]:
    """Corrects the result of `read` with what was known from the Pod's previous version."""
    if now.container != earlier.container:
        return crash, now
    if not crash or (earlier_crash and _is_known(crash, earlier_crash)):
        # The status shows no new exit, but the restart count may reveal one that was never reported.
        return _after_unreported_exits(earlier_crash or crash, now, earlier)
    if not now.failures or now.ran >= _SLOW_LOOP_SECONDS:
        return crash, now
    if earlier.slow_failures or now.ran >= FORGIVEN_AFTER:
        now = structs.replace(now, slow_failures=(earlier.slow_failures or min(earlier.failures, 1)) + 1)
    if now.ran >= FORGIVEN_AFTER:
        return crash, now

    is_alike = earlier.failures and earlier_crash and earlier_crash.exit_code == crash.exit_code
    failures = earlier.failures + max(now.ends - earlier.ends, 0 if earlier_crash is None else 1)
    return crash, structs.replace(now, failures=failures, alike_since=earlier.alike_since if is_alike else crash.time)


def _after_unreported_exits(crash: Finding | None, now: Restarts, earlier: Restarts) -> tuple[Finding | None, Restarts]:
    missed = max(now.ends - earlier.ends, 0) if earlier.failures else 0
    well_since = now.well_since if missed or now.well_since is None else earlier.well_since or now.well_since
    failures = earlier.failures + missed
    if missed and well_since and earlier.well_since and well_since - earlier.well_since >= FORGIVEN_AFTER:
        failures = missed
    if missed and not crash:
        crash = Finding(EXITED.code, "exit was not reported", now.container, well_since, ending=Ending.FAILURE)
    return crash, structs.replace(earlier, ends=max(now.ends, earlier.ends), failures=failures, well_since=well_since)


def _is_known(crash: Finding, earlier: Finding) -> bool:
    return crash.time <= earlier.time if crash.time and earlier.time else crash == earlier


def _ended_at(crash: Finding | None, restarts: Restarts) -> float:
    return (crash and crash.time) or restarts.well_since or 0


def _restarted(pod: Pod) -> list[tuple[ContainerStatus, bool]]:
    """Returns the containers that have exited and get restarted, each with whether it is an init container."""
    found = []
    for init, containers in ((True, pod.status.init_container_statuses), (False, pod.status.container_statuses)):
        for container in containers:
            if not (container.restart_count or container.state.terminated or container.last_state.terminated):
                continue
            if pod.spec.container(container.name).is_sidecar:
                is_restarted = not is_shut_down(pod, container)
            elif pod.spec.always_restarts and not init:
                is_restarted = True
            else:
                ended = container.state.terminated
                is_restarted = not ended or (ended.exit_code != 0 and pod.spec.restart_policy != "Never")
            if is_restarted:
                found.append((container, init))
    return found


def _of_container(pod: Pod, container: ContainerStatus, init: bool) -> tuple[Finding | None, Restarts]:
    exit, ends = container.state.terminated or container.last_state.terminated, ends_of(container)
    restarts = Restarts(container.name, ends, 1, 0, _well_since(pod, container), None, not pod.spec.always_restarts)
    if not exit:
        return None, restarts

    crash = exit_finding(pod, container, exit, failure_reason(init, pod.spec.container(container.name).is_sidecar))
    ran, before = duration(exit), container.last_state.terminated
    if has_vanished(exit):
        failures = 0
    elif ran >= FORGIVEN_AFTER or (before and has_vanished(before)):
        failures = 1
    else:
        failures = max(ends, 1)
    return crash, structs.replace(
        restarts, failures=failures, ran=ran, alike_since=None if failures > 1 else crash.time
    )


def _well_since(pod: Pod, container: ContainerStatus) -> float | None:
    running = container.state.running
    if not running or is_restarting(pod, container):
        return None
    started, ready = parse_time(running.started_at or "") or 0, find(pod.status.conditions, "Ready", "True")
    # A Pod's readiness can also change days after the restart, and is then unrelated to it.
    return min(max(started, (ready and ready.since) or 0), started + FORGIVEN_AFTER)
