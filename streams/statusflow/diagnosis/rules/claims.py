"""A Pod that waits for a PersistentVolumeClaim names that claim, and what the claim's Events say.

A claim that waits for its first consumer is unbound whatever keeps the Pod from a Node, so it is not blamed for that,
and it never becomes stuck.
"""

from collections.abc import Sequence

import msgspec
from msgspec import structs

from statusflow.diagnosis.inputs import Join, Part, Reference, Related
from statusflow.diagnosis.rule import NO_OPINION, Opinion, Rule, RuleContext
from statusflow.diagnosis.rules import pod_events
from statusflow.ingest.events import WatchEvent
from statusflow.ingest.fields.lenient import Fields, Reader
from statusflow.kinds.children.event_facts import EventFacts
from statusflow.kinds.children.facts import PartFacts
from statusflow.kinds.children.findings import Finding
from statusflow.kinds.children.indexes import index_where
from statusflow.kinds.children.pod_facts import PodFacts
from statusflow.kinds.children.pod_fields import PodSpec, read_spec
from statusflow.kinds.children.pod_reasons import UNSCHEDULABLE
from statusflow.kinds.declaration import CLAIM, POD, Reads
from statusflow.model.reasons import Fault, NextStep, Rank, Reason
from statusflow.model.wire import CauseSubject

UNBOUND = Reason(
    "ClaimUnbound",
    Rank.NOT_STARTED,
    Fault.INFRASTRUCTURE,
    "A PersistentVolumeClaim has no volume.",
    words=("ProvisioningFailed", "FailedBinding"),
    next_step=NextStep.SUBJECT,
)


class _ClaimSpec(Fields):
    storage_class_name: str = ""


class _ClaimStatus(Fields):
    phase: str = ""


class UnboundClaim(msgspec.Struct, frozen=True, omit_defaults=True):
    storage_class: str | None = None


_claim_spec, _claim_status = Reader(_ClaimSpec), Reader(_ClaimStatus)


def _read_claim(event: WatchEvent) -> UnboundClaim | None:
    if event.deleted or _claim_status(event.status).phase not in ("", "Pending"):
        return None
    return UnboundClaim(_claim_spec(event.spec).storage_class_name or None)


def _claim_names(event: WatchEvent) -> list[str]:
    return [claim.claim_name for volume in read_spec(event).volumes if (claim := volume.persistent_volume_claim)]


CLAIM_STATE = Part("unbound claim", CLAIM, UnboundClaim, _read_claim, Reads(spec=[_ClaimSpec], status=[_ClaimStatus]))
POD_TO_CLAIMS = Reference(POD, CLAIM, _claim_names, Reads(spec=[PodSpec]))


def _join_claim(claim: PartFacts, related: Related) -> None:
    """For the claim's own record."""
    if CLAIM_STATE.of(claim):
        claim.warnings = tuple(
            Finding(UNBOUND.code, event.message, time=event.first, word=event.reason) for event in related.events
        )


def _join_pod(pod: PodFacts, related: Related) -> None:
    if pod.phase != "Pending" or not pod.unready or pod.leaving or pod.is_excused:
        return
    unbound = [
        (CauseSubject(CLAIM[1], claim.name, storage_class=state.storage_class), claim.events)
        for claim in related.follow(POD_TO_CLAIMS)
        if (state := CLAIM_STATE.of(claim.facts))
    ]
    if pod.causes:
        pod.causes = tuple(_with_claim(finding, unbound) for finding in pod.causes)
        return
    for claim, events in unbound:
        for event in events:
            message = f"{_is_not_bound(claim)}: {event.message}"
            pod.warnings += (Finding(UNBOUND.code, message, time=pod.unready.since, word=event.reason, subject=claim),)


def _with_claim(finding: Finding, unbound: Sequence[tuple[CauseSubject, Sequence[EventFacts]]]) -> Finding:
    for claim, events in unbound if finding.code == UNSCHEDULABLE.code else ():
        if events or CLAIM[1] in finding.message:
            why = "".join(f" ({event.reason}: {event.message})" for event in sorted(events, key=_is_normal)[:1])
            message = f"{_is_not_bound(claim)}{why}. {finding.message}"
            return structs.replace(finding, code=UNBOUND.code, word=finding.code, message=message, subject=claim)
    return finding


def _is_normal(event: EventFacts) -> bool:
    return event.is_normal


def _is_not_bound(claim: CauseSubject) -> str:
    return f"{claim.kind} {claim.name} is not bound"


UNEXPLAINED_CLAIM = index_where(PartFacts, lambda claim: CLAIM_STATE.of(claim) and not claim.warnings)


def evaluate(context: RuleContext[None]) -> Opinion:
    """Any attempt to bind or provision a claim leaves an Event. Without one, the claim waits for a consumer."""
    return Opinion(is_excused=True) if context.children.has(UNEXPLAINED_CLAIM) else NO_OPINION


RULE = Rule(
    "claims",
    evaluate,
    watches=[UNEXPLAINED_CLAIM],
    reads=[CLAIM_STATE],
    follows=[POD_TO_CLAIMS],
    joins=[Join(PartFacts, _join_claim), Join(PodFacts, _join_pod)],
    after=[pod_events.RULE],
)
