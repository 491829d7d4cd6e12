"""Kueue: a Workload tells its owner why it is held. Its own verdict comes from a shipped rule."""

from typing import Self

from statusflow.envelopes.events import GroupKind, WatchEvent
from statusflow.envelopes.lenient import Fields, Reader
from statusflow.resolvers import ranks
from statusflow.resolvers.children import SchedulerFacts
from statusflow.resolvers.conditions import Condition, find
from statusflow.resolvers.findings import Finding
from statusflow.resolvers.kinds import ChildRule, Kind, Reads

WORKLOAD = ("kueue.x-k8s.io", "Workload")


class _Spec(Fields):
    active: bool = True


class _Check(Fields):
    name: str = ""
    state: str = ""
    message: str = ""


class _Status(Fields):
    conditions: list[Condition] = []
    admission_checks: list[_Check] = []


_spec = Reader(_Spec)
_status = Reader(_Status)
_READS = Reads(spec=[_Spec], status=[_Status])


class WorkloadFacts(SchedulerFacts, tag="kueue workload"):
    @classmethod
    def read(cls, event: WatchEvent) -> Self:
        status = _status(event.status)
        finished = find(status.conditions, "Finished", "True")
        evicted = find(status.conditions, "Evicted", "True")
        refused = find(status.conditions, "QuotaReserved", "False")

        if finished:
            return cls(_said(finished) if finished.reason == "FailedToStart" else ())
        # A StatefulSet at zero replicas gives its quota back, and waits for nothing.
        if event.metadata.deletion_timestamp or (refused and refused.reason == "OnHold"):
            return cls()
        if not _spec(event.spec).active:
            return cls(
                _said(evicted) or (Finding(ranks.HELD, "Deactivated", "The Workload is deactivated"),), holds=True
            )
        if evicted:
            # Until the scheduler has tried it again, QuotaReserved only repeats the eviction.
            again = refused if refused and refused.message != evicted.message else None
            return cls(_said(evicted) + _said(again, rank=ranks.HELD_AGAIN), holds=True)
        if find(status.conditions, "Admitted", "True"):
            return cls()
        if find(status.conditions, "QuotaReserved", "True"):
            return cls(_unfinished(status.admission_checks), holds=True)
        # With no condition it is new, or behind the head of a StrictFIFO queue. There is nothing to tell of either.
        return cls(_said(refused), holds=True)


class OwnWorkloadFacts(SchedulerFacts, tag="own kueue workload"):
    """Keeps a held Workload from becoming stuck. Its message has the cause already."""

    @classmethod
    def read(cls, event: WatchEvent) -> Self:
        return cls(holds=WorkloadFacts.read(event).holds)


def _said(condition: Condition | None, rank: int = ranks.HELD) -> tuple[Finding, ...]:
    if not condition:
        return ()
    return (Finding(rank, condition.reason or "Pending", condition.message, time=condition.since),)


def _unfinished(checks: list[_Check]) -> tuple[Finding, ...]:
    waiting = [f"{check.name}: {check.message or check.state}" for check in checks if check.state != "Ready"]
    return (Finding(ranks.HELD, "AwaitingAdmissionChecks", "; ".join(waiting)),) if waiting else ()


def workloads_of(owner_kind: GroupKind) -> ChildRule:
    """For a kind that owns its Workloads without being their controller."""

    def owner(event: WatchEvent) -> str | None:
        return next((found.name for found in event.metadata.owner_references if found.group_kind == owner_kind), None)

    return ChildRule(WORKLOAD, parent=owner)


KINDS = [
    Kind(
        WORKLOAD,
        reads=_READS,
        tells_controller=WorkloadFacts,
        own_facts=OwnWorkloadFacts,
        plumbing=True,
        short_names=["kwl", "wl"],
    )
]
