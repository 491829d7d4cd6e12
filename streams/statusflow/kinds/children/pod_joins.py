"""What a Pod's Node, its claims and its Warning Events add to what it says itself."""

from collections.abc import Iterator, Sequence
from copy import copy
from typing import TYPE_CHECKING, TypeVar

from msgspec import structs

from statusflow.kinds.children import ranks
from statusflow.kinds.children.controllers import ClaimFacts, NodeFacts
from statusflow.kinds.children.findings import Ending, Finding
from statusflow.kinds.children.pod_states import Unready
from statusflow.kinds.resolver import Used, WarningFacts
from statusflow.model.reasons import NODE_NOT_READY, unbound

if TYPE_CHECKING:
    from statusflow.kinds.children.pod_facts import PodFacts

P = TypeVar("P", bound="PodFacts")

# How much later than the kubelet's or a controller's act its effect may be dated.
_SLACK = 30


def joined(pod: P, warnings: Sequence[WarningFacts], used: Sequence[Used]) -> P:
    node, claims = None, []
    for name, facts in used:
        if isinstance(facts, NodeFacts):
            node = facts
        elif isinstance(facts, ClaimFacts) and facts.is_unbound:
            claims.append((name, facts))
    loss = _loss(pod, node, warnings)
    if not (loss or warnings or claims):
        return pod

    pod = copy(pod)
    if probes := [warning for warning in warnings if warning.probe in ("liveness", "startup")]:
        pod.causes = tuple(_after_probe(finding, probes, pod.grace) for finding in pod.causes)
        pod.kept = tuple(_after_probe(finding, probes, pod.grace) for finding in pod.kept)
        pod.crash = pod.crash and _after_probe(pod.crash, probes, pod.grace)
    if loss:
        _lose(pod, loss)
    elif pod.unready and not pod.leaving:
        if pod.phase == "Pending":
            pod.causes = tuple(_with_claims(finding, claims) for finding in pod.causes)
        if not pod.causes:
            pod.warnings = tuple(_warnings(pod, pod.unready, warnings, claims))
    return pod


def _loss(pod: "PodFacts", node: NodeFacts | None, warnings: Sequence[WarningFacts]) -> Finding | None:
    if node:
        if not (unready := node.unready):
            return None
        said = unready.message or unready.reason
        message, time = f"Node {pod.node} is not ready" + (f": {said}" if said else ""), unready.since
        return Finding(ranks.LOST_NODE, NODE_NOT_READY, message, time=time, ending=Ending.DISRUPTION)
    for warning in warnings:
        # If it became unready only after the Event, it has been ready in between.
        if (
            warning.reason == NODE_NOT_READY
            and pod.unready
            and (pod.unready.since or 0) <= (warning.last or 0) + _SLACK
        ):
            message = f"Node {pod.node} is not ready" if pod.node else warning.message
            return Finding(ranks.LOST_NODE, NODE_NOT_READY, message, time=pod.unready.since, ending=Ending.DISRUPTION)
    return None


def _lose(pod: "PodFacts", loss: Finding) -> None:
    """Whatever befell the Pod after the loss, such as its eviction, is only a consequence."""

    def follows(finding: Finding) -> bool:
        return finding.ending is Ending.DISRUPTION and (finding.time or 0) >= (loss.time or 0)

    own = tuple(finding for finding in pod.last_causes if not follows(finding))
    if pod.belongs_to_node:
        pod.causes, pod.kept, pod.is_excused = (own if pod.causes else ()), (), pod.is_unfinished
    elif pod.is_unfinished:
        was_leaving = pod.deletion is not None and pod.deletion.began < (loss.time or 0)
        pod.causes, pod.kept = (loss, *(own if pod.causes else ())), ()
        pod.lost_at = None if was_leaving or _came_later(pod, loss) else loss.time or 0
    elif own != pod.last_causes:
        pod.causes, pod.kept = ((loss, *own), ()) if pod.causes else ((), (loss, *own))
    # No kubelet is there to end it, so that it lingers is no news.
    pod.deletion = pod.lingering = None


def _came_later(pod: "PodFacts", loss: Finding) -> bool:
    """It tolerates a Node that is not ready, such as one that is still joining, and has lost nothing."""
    unready = pod.unready
    return bool(unready and pod.phase == "Pending" and loss.time and (unready.since or 0) > loss.time)


def _after_probe(finding: Finding, probes: Sequence[WarningFacts], grace: int) -> Finding:
    if finding.exit_code is None or finding.time is None or finding.reason == "OOMKilled":
        return finding
    fitting = [
        probe
        for probe in probes
        if probe.container in (finding.container, None)
        and (probe.first or 0) <= finding.time <= (probe.last or 0) + grace + _SLACK
    ]
    if not fitting:
        return finding
    probe = max(fitting, key=lambda probe: probe.last or 0)
    said = probe.message.partition("probe failed:")[2].strip()
    message = f"{finding.message}, after its {probe.probe} probe failed" + (f": {said}" if said else "")
    return structs.replace(finding, message=message, probe=probe.probe)


def _with_claims(finding: Finding, claims: Sequence[tuple[str, ClaimFacts]]) -> Finding:
    """A claim that waits for its first consumer is unbound whatever keeps the Pod from a Node."""
    if finding.reason != "Unschedulable":
        return finding
    for name, claim in claims:
        if claim.warnings or "PersistentVolumeClaim" in finding.message:
            why = "".join(f" ({warning.reason}: {warning.message})" for warning in claim.warnings[:1])
            return structs.replace(finding, message=f"{unbound(name)}{why}. {finding.message}")
    return finding


def _warnings(
    pod: "PodFacts", unready: Unready, warnings: Sequence[WarningFacts], claims: Sequence[tuple[str, ClaimFacts]]
) -> Iterator[Finding]:
    found: dict[str, Finding] = {}
    for warning in sorted(warnings, key=lambda warning: warning.last or 0):
        if warning.reason == "Unhealthy":
            still_fails = warning.container in unready.running or (warning.container is None and unready.running)
            if still_fails and warning.is_about(unready.since):
                found[warning.reason] = Finding(
                    ranks.PROBE, warning.reason, warning.message, warning.container, unready.since
                )
        elif pod.phase == "Pending" and not _is_overcome(pod, unready, warning):
            found[warning.reason] = Finding(
                ranks.WARNING, warning.reason, warning.message, warning.container, unready.since
            )
    for name, claim in claims if pod.phase == "Pending" else ():
        for told in claim.warnings:
            found[told.reason] = Finding(
                ranks.WARNING, told.reason, f"{unbound(name)}: {told.message}", time=unready.since
            )
    return (found[reason] for reason in sorted(found))


def _is_overcome(pod: "PodFacts", unready: Unready, warning: WarningFacts) -> bool:
    """A Pod can be Pending for long after the trouble, as while it downloads a model."""
    if warning.reason == "FailedScheduling":
        return bool(pod.node)
    return warning.reason == NODE_NOT_READY or (unready.progressed_at or 0) > (warning.last or 0)
