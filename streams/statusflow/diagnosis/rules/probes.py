"""Adds to an exit that the kubelet killed the container after a liveness probe, startup probe or postStart hook failed.

The Pod's status does not show that. Only an Event does.
"""

from collections.abc import Sequence

from msgspec import structs

from statusflow.diagnosis.inputs import Join, Related
from statusflow.diagnosis.rule import Rule
from statusflow.diagnosis.rules import crash_loops
from statusflow.kinds.children.event_facts import THROTTLED_SECONDS, EventFacts
from statusflow.kinds.children.findings import Finding
from statusflow.kinds.children.pod_facts import PodFacts
from statusflow.kinds.children.pod_reasons import OUT_OF_MEMORY
from statusflow.kinds.children.pod_restarts import FORGIVEN_AFTER, Restarts

# A container's exit may be recorded up to this long after the end of its grace period.
_SLACK_SECONDS = 30
_QUIET_SECONDS = 60
_HOOK = "FailedPostStartHook"


def _join(pod: PodFacts, related: Related) -> None:
    if probes := [event for event in related.events if event.probe in ("liveness", "startup") or event.reason == _HOOK]:
        pod.amend(lambda finding: _after_probe(finding, probes, pod))
        pod.restarts = pod.restarts and _with_recovery_postponed(pod.restarts, pod.crash, probes)


def _with_recovery_postponed(restarts: Restarts, crash: Finding | None, probes: Sequence[EventFacts]) -> Restarts:
    """Postpones the start of a container's recovery for as long as the probe that killed it keeps failing."""
    failed_at = max((probe.last or 0 for probe in probes if probe.container in (restarts.container, None)), default=0)
    if not (crash and crash.was_killed and restarts.well_since and failed_at > restarts.well_since):
        return restarts
    # An occasional probe failure weeks later is unrelated to that loop.
    is_soon = failed_at - restarts.well_since <= FORGIVEN_AFTER
    return structs.replace(restarts, well_since=failed_at + _QUIET_SECONDS) if is_soon else restarts


def _first_alike(exit: Finding, pod: PodFacts) -> float:
    """Returns the time of the first exit in this series of exits with the same code.

    Kubernetes stops sending Events after about 25 for a Pod, but the kills go on. So an Event that explains one exit
    also explains the later exits in its series.
    """
    restarts, time = pod.restarts, exit.time or 0
    if not (restarts and pod.crash and pod.crash.time == exit.time):
        return time
    return restarts.alike_since or time - THROTTLED_SECONDS


def _after_probe(finding: Finding, probes: Sequence[EventFacts], pod: PodFacts) -> Finding:
    if finding.exit_code is None or finding.time is None or finding.rank <= OUT_OF_MEMORY.rank:
        return finding
    fitting = [
        probe
        for probe in probes
        if probe.container in (finding.container, None)
        and not (finding.is_early and probe.probe == "startup")
        and (probe.first or 0) <= finding.time
        and _first_alike(finding, pod) <= (probe.last or 0) + pod.grace + _SLACK_SECONDS
    ]
    if not fitting:
        return finding
    probe = max(fitting, key=lambda probe: probe.last or 0)
    said = probe.message.partition("probe failed:")[2].strip() if probe.probe else pod.hook_error
    what = f"{probe.probe} probe" if probe.probe else "postStart hook"
    message = f"{finding.message}, after its {what} failed" + (f": {said}" if said else "")
    return structs.replace(finding, message=message, was_killed=True)


RULE: Rule[None] = Rule("probes", joins=[Join(PodFacts, _join)], after=[crash_loops.RULE])
