"""Kuscia's TaskResourceGroup.

The status is the declared phase, except in Reserving. In that phase statusflow derives the controller's decision from
the TaskResources, and publishes the writes that the controller would make. The messages are Kuscia's.
"""

from dataclasses import dataclass
from typing import Any, Self

import msgspec

from statusflow.ingest.events import WatchEvent
from statusflow.ingest.fields.lenient import Fields, Int, Reader
from statusflow.kinds.children.facts import Child, ChildFacts
from statusflow.kinds.children.indexes import index_where
from statusflow.kinds.conditions import Condition, find
from statusflow.kinds.declaration import POD, ChildRule, Kind, Reads, Sharding
from statusflow.kinds.resolver import Cause, Context, Intent, Resolver, Verdict
from statusflow.model.health import Health
from statusflow.model.reasons import Fault, Rank, Reason
from statusflow.model.times import parse_time

GROUP = ("kuscia.secretflow", "TaskResourceGroup")
TASK_RESOURCE = ("kuscia.secretflow", "TaskResource")
GROUP_LABEL = "kuscia.secretflow/task-resource-group-uid"

# Missing TaskResources may still be on their way through the stream for this long.
SETTLE_SECONDS = 30

_PARTY_FAILED = Reason(
    "TaskResourceFailed",
    Rank.CULPRIT,
    Fault.WORKLOAD,
    "One party of a Kuscia task could not reserve its resources.",
    advice="Check the failed TaskResource, and whether that party's cluster has room for its Pods.",
)
_HEALTH = {
    "Pending": Health.PROGRESSING,
    "Creating": Health.PROGRESSING,
    "Reserving": Health.PROGRESSING,
    "Reserved": Health.HEALTHY,
    "ReserveFailed": Health.DEGRADED,
    "Failed": Health.FAILED,
}
_DECLARED_FAILURES = (
    ("TaskResourceGroupExpired", "True", "Expired"),
    ("DependentTaskFailed", "True", "DependentTaskFailed"),
    ("TaskResourceGroupValidated", "False", "ValidationFailed"),
)
_REASON_BY_TEXT = {
    "total parties count": "MinExceedsParties",
    "task resources count": "TooFewTaskResources",
    "schedulable threshold": "QuorumUnreachable",
}
_ANNOTATE = {"annotation": "kuscia.secretflow/taskresource-reserving-timestamp"}
_FAIL = {
    "phase": "Failed",
    "condition_type": "Failed",
    "reason": "Task resource group state changed to reserve-failed, so set the task resource status to failed",
}


class _Party(Fields):
    domain: str = msgspec.field(default="", name="domainID")


class _Spec(Fields):
    min_reserved_members: Int = 0
    initiator: str = ""
    parties: list[_Party] = []
    out_of_controlled_parties: list[_Party] = []


class _Status(Fields):
    phase: str = ""
    retry_count: Int = 0
    last_transition_time: str = ""
    conditions: list[Condition] = []  # their text is in `reason`


class Group(msgspec.Struct, array_like=True, gc=False):
    phase: str
    round: int
    round_began: float | None
    minimum: int
    domains: list[str]
    """The domain of each party entry. A domain that is listed twice counts twice."""
    initiator: bool
    bfia: bool
    terminating: bool
    conditions: list[Condition]


class TaskResourceFacts(ChildFacts, tag="taskresource"):
    phase: str
    since: float | None
    failure: str

    @classmethod
    def read(cls, event: WatchEvent) -> Self:
        status = _status(event.status)
        failed = find(status.conditions, "Failed")
        return cls(status.phase or "Pending", parse_time(status.last_transition_time), failed.reason if failed else "")


_TASK_RESOURCES = index_where(TaskResourceFacts, lambda facts: True)


class Decision(msgspec.Struct, frozen=True, array_like=True, gc=False):
    status: str
    reason: str
    message: str = ""


class Round(msgspec.Struct, array_like=True, gc=False):
    """What is remembered while one round of Reserving lasts."""

    number: int
    held: Decision | None = None
    settles_at: float | None = None
    settled: bool = False


_spec = Reader(_Spec)
_status = Reader(_Status)
_AS_INITIATOR = "kuscia.secretflow/self-cluster-as-initiator"
_READS = Reads(spec=[_Spec], status=[_Status], annotations=[_AS_INITIATOR])


def read(event: WatchEvent) -> Group:
    spec, status, metadata = _spec(event.spec), _status(event.status), event.metadata
    own = [party.domain for party in spec.parties]
    partners = [party.domain for party in spec.out_of_controlled_parties]
    stated = metadata.annotations.get(_AS_INITIATOR)
    inferred = spec.initiator in own and spec.initiator not in partners
    return Group(
        phase=status.phase or "Pending",
        round=status.retry_count,
        round_began=parse_time(status.last_transition_time),
        minimum=spec.min_reserved_members,
        domains=own + partners,
        initiator=stated == "true" if stated in ("true", "false") else inferred,
        bfia=metadata.labels.get("kuscia.secretflow/interconn-protocol-type") == "bfia",
        terminating=bool(metadata.deletion_timestamp),
        conditions=status.conditions,
    )


@dataclass(frozen=True, slots=True)
class _Members:
    """The TaskResources of the listed domains, sorted by namespace and name, each with its effective phase."""

    counted: list[tuple[Child, str]]

    def having(self, *phases: str) -> list[Child]:
        return [child for child, phase in self.counted if phase in phases]


def _phase(group: Group, resource: TaskResourceFacts) -> str:
    """Returns the effective phase. A retry resets every TaskResource, so a result from before this round is stale."""
    if group.phase != "Reserving" or group.round <= 0 or resource.phase not in ("Failed", "Reserved"):
        return resource.phase
    if resource.since is None or group.round_began is None:
        return "Reserving"
    stale = resource.since <= group.round_began if resource.phase == "Failed" else resource.since < group.round_began
    return "Reserving" if stale else resource.phase


def resolve(group: Group, context: Context[Round]) -> Verdict:
    listed = [child for child in context.children.ranked(_TASK_RESOURCES) if child.namespace in group.domains]
    listed.sort(key=lambda child: (child.namespace, child.name))
    members = _Members([(child, _phase(group, child.facts)) for child in listed])

    if group.phase == "Reserving":
        if not context.memory or context.memory.number != group.round:
            context.memory = Round(group.round)
        decision = _reserving(group, members, context.memory, context)
        if not group.terminating:
            pods = (child for child in context.touched if child.kind == "Pod")
            context.intents.append(Intent("annotate_pod", group.round, pods, _ANNOTATE))
            if decision.reason == "QuorumUnreachable":
                context.intents.append(Intent("fail_task_resource", group.round, listed, _FAIL))
    else:
        context.memory = None
        decision = _declared(group)

    causes = (Cause("TaskResource", c.name, _PARTY_FAILED.code, c.facts.failure) for c in members.having("Failed"))
    health = _HEALTH.get(decision.status, Health.UNKNOWN)
    details = _details(group, members, decision)
    return Verdict(decision.status, health, decision.reason, decision.message, details, tuple(causes))


def _reserving(group: Group, members: _Members, round: Round, context: Context[Round]) -> Decision:
    decision = round.held or _table(group, members)
    if decision.reason != "AwaitingTaskResources":
        round.settles_at, round.settled = None, False
        # The controller leaves Reserving once it has decided, so later changes of TaskResources must not undo the
        # decision.
        round.held = decision if decision.status != "Reserving" else None
        return decision

    if round.settles_at is None:
        round.settles_at = context.now + SETTLE_SECONDS
    round.settled = round.settled or (context.ticked and context.now >= round.settles_at)
    if not round.settled:
        context.wake_at = round.settles_at
        return decision
    # This decision is not held, because a TaskResource that arrives late reverses it.
    return Decision("Failed", "TooFewTaskResources", _exceeds(group, f"task resources count {len(members.counted)}"))


def _table(group: Group, members: _Members) -> Decision:
    total = len(group.domains)
    remaining = total - len(members.having("Failed"))

    if group.terminating:
        return Decision("Reserving", "Terminating")
    if not group.initiator:
        return Decision("Reserving", "NotInitiator")
    if group.minimum > total:
        return Decision("Failed", "MinExceedsParties", _exceeds(group, f"total parties count {total}"))
    if members.having("Schedulable"):  # only a reserved group makes a TaskResource Schedulable
        return Decision("Reserved", "QuorumReserved")
    if group.minimum > len(members.counted):
        return Decision("Reserving", "AwaitingTaskResources")
    if len(members.having("Reserved")) >= group.minimum:
        return Decision("Reserved", "QuorumReserved")
    if group.minimum > remaining:
        return Decision(
            "Failed" if group.bfia else "ReserveFailed",
            "QuorumUnreachable",
            f"The remaining no-failed parties count {remaining} is less than the schedulable threshold {group.minimum}",
        )
    return Decision("Reserving", "AwaitingReservations")


def _exceeds(group: Group, what: str) -> str:
    return f"Task resource group min reserved member {group.minimum} is greater than {what}"


def _declared(group: Group) -> Decision:
    phase = group.phase
    if phase == "Reserved":
        return Decision(phase, "QuorumReserved")
    if phase in ("Failed", "ReserveFailed"):
        for type, status, reason in _DECLARED_FAILURES:
            if condition := find(group.conditions, type, status):
                return Decision(phase, reason, condition.reason)
        if condition := find(group.conditions, "TaskResourcesReserved", "False"):
            reason = next((word for text, word in _REASON_BY_TEXT.items() if text in condition.reason), phase)
            return Decision(phase, reason, condition.reason)
    return Decision(phase, phase)


def _details(group: Group, members: _Members, decision: Decision) -> dict[str, Any]:
    parties: dict[str, list[str]] = {domain: [] for domain in group.domains}
    for child, phase in members.counted:
        parties[child.namespace].append(phase)
    conditions = {c.type: {"status": c.status, "reason": c.reason} for c in group.conditions if c.type}
    if group.phase == "Reserving" and decision.status != "Reserving":
        conditions["TaskResourcesReserved"] = {"status": str(decision.status == "Reserved"), "reason": decision.message}
    return {
        "declared_phase": group.phase,
        "is_initiator": group.initiator,
        "retry_count": group.round,
        "min_reserved_members": group.minimum,
        "total_parties": len(group.domains),
        "task_resources": len(members.counted),
        "reserved": len(members.having("Reserved", "Schedulable")),
        "failed": len(members.having("Failed")),
        "parties": parties,
        "conditions": conditions,
    }


KINDS = [
    Kind(
        GROUP,
        Resolver("kuscia", Group, read, resolve, Round),
        reads=_READS,
        serves=False,
        children=[
            ChildRule(TASK_RESOURCE, label=GROUP_LABEL, facts=TaskResourceFacts),
            ChildRule(POD, label=GROUP_LABEL),
        ],
        indexes=[_TASK_RESOURCES],
        sharding=Sharding.BY_ITSELF,
        named_by_uid=True,
        short_names=["trg"],
    ),
    Kind(
        TASK_RESOURCE,
        reads=Reads(status=[_Status]),
        is_root=lambda event: not event.metadata.labels.get(GROUP_LABEL),
        short_names=["tr"],
    ),
]
