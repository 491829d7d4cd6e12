"""Explains a Pod that waits for a PersistentVolumeClaim, with the claim's Events and how the closest volume differs.

A claim that waits for its first consumer stays unbound for as long as anything keeps the Pod from being scheduled. So
the rule does not blame such a claim, and the claim never becomes stuck.
"""

import re
from collections.abc import Sequence

import msgspec
from msgspec import structs

from statusflow.diagnosis.inputs import Join, Part, Reference, Referenced, Related, evidence_in
from statusflow.diagnosis.rule import NO_OPINION, Opinion, Rule, RuleContext
from statusflow.diagnosis.rules import pod_events
from statusflow.ingest.events import WatchEvent
from statusflow.ingest.fields.lenient import Fields, Reader
from statusflow.kinds.children.event_facts import EventFacts
from statusflow.kinds.children.evidence import Evidence, Topic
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
    "A PersistentVolumeClaim is not bound to a volume.",
    advice="Check that the claim's StorageClass exists and that its provisioner runs, or create a matching volume.",
    words=("ProvisioningFailed", "FailedBinding"),
    next_step=NextStep.SUBJECT,
)
MISSING = Reason(
    "ClaimMissing",
    Rank.NOT_STARTED,
    Fault.WORKLOAD,
    "The Pod names a PersistentVolumeClaim that does not exist.",
    advice=(
        "Create the claim, or correct its name in the Pod. If a controller should create it, check the storage quota."
    ),
)

STORAGE_CLASS = "StorageClass"

_missing_claim = re.compile(r'persistentvolumeclaim "([^"\s]+)" not found').search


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


CLAIM_STATE = Part("unbound claim", [CLAIM], UnboundClaim, _read_claim, Reads(spec=[_ClaimSpec], status=[_ClaimStatus]))
POD_TO_CLAIMS = Reference(POD, CLAIM, _claim_names, Reads(spec=[PodSpec]))


def _join_claim(claim: PartFacts, related: Related) -> None:
    """Turns an unbound claim's Events into causes for the claim's own record."""
    if state := CLAIM_STATE.of(claim):
        nearest = _nearest(related.evidence)
        subject = CauseSubject(STORAGE_CLASS, state.storage_class) if state.storage_class else None
        claim.warnings = tuple(
            Finding(UNBOUND.code, event.message + nearest, time=event.first, word=event.reason, subject=subject)
            for event in related.events
        )


def _join_pod(pod: PodFacts, related: Related) -> None:
    if pod.phase != "Pending" or not pod.unready or pod.leaving or pod.is_excused:
        return
    unbound = [
        (CauseSubject(CLAIM[1], claim.name, storage_class=state.storage_class), claim)
        for claim in related.follow(POD_TO_CLAIMS)
        if (state := CLAIM_STATE.of(claim.facts))
    ]
    if pod.causes:
        pod.causes = tuple(_with_quota(_with_claim(finding, unbound), related) for finding in pod.causes)
        return
    for subject, claim in unbound:
        for event in claim.events:
            message = f"{_is_not_bound(subject)}: {event.message}{_nearest(claim.evidence)}"
            pod.warnings += (
                Finding(UNBOUND.code, message, time=pod.unready.since, word=event.reason, subject=subject),
            )


def _with_claim(finding: Finding, unbound: Sequence[tuple[CauseSubject, Referenced]]) -> Finding:
    for subject, claim in unbound if finding.code == UNSCHEDULABLE.code else ():
        nearest = _nearest(claim.evidence)
        if claim.events or nearest or CLAIM[1] in finding.message:
            why = "".join(f" ({event.reason}: {event.message})" for event in sorted(claim.events, key=_is_normal)[:1])
            message = f"{_is_not_bound(subject)}{why}{nearest}. {finding.message}"
            return structs.replace(finding, code=UNBOUND.code, word=finding.code, message=message, subject=subject)
    return finding


def _nearest(evidence: Sequence[Evidence]) -> str:
    found = evidence_in(evidence, Topic.VOLUMES)
    return f". {found.message.rstrip('.')}" if found and found.message else ""


def _with_quota(finding: Finding, related: Related) -> Finding:
    """Reports a missing claim, with the storage quota.

    A claim that a quota refused never exists, so it has no Event.
    """
    if finding.code != UNSCHEDULABLE.code or not (missing := _missing_claim(finding.message)):
        return finding
    quota = related.evidence_of(Topic.STORAGE_QUOTA)
    message = f"{finding.message} {quota.message}".strip() if quota else finding.message
    subject = CauseSubject(CLAIM[1], missing[1])
    return structs.replace(finding, code=MISSING.code, word=finding.code, message=message, subject=subject)


def _is_normal(event: EventFacts) -> bool:
    return event.is_normal


def _is_not_bound(claim: CauseSubject) -> str:
    return f"{claim.kind} {claim.name} is not bound"


UNEXPLAINED_CLAIM = index_where(PartFacts, lambda claim: CLAIM_STATE.of(claim) and not claim.warnings)


def evaluate(context: RuleContext[None]) -> Opinion:
    """Keeps an unbound claim without Events from becoming stuck.

    Every attempt to bind or provision a claim leaves an Event, so a claim without any is waiting for a consumer.
    """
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
