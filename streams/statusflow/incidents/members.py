"""A top as a member of an incident: its trouble, its team, and how much harm it does."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal

from msgspec import structs

from statusflow.diagnosis.catalogue import family_of
from statusflow.incidents import blind_spots, troubles
from statusflow.incidents.groups import Span
from statusflow.incidents.policy import IncidentPolicy
from statusflow.incidents.troubles import Trouble
from statusflow.model import wire
from statusflow.model.health import WORST_FIRST, Health
from statusflow.model.texts import clip
from statusflow.model.times import format_time
from statusflow.records.derived_fields import seconds
from statusflow.records.entries import Entry, fault_and_reasons
from statusflow.records.lossless import Lossless
from statusflow.records.text.wording import causes_total

Severity = Literal["critical", "warning", "info"]
SEVERITIES: tuple[Severity, ...] = ("critical", "warning", "info")
"""The most severe comes first."""

_MAX_TEXT_BYTES = 600


@dataclass(frozen=True, slots=True)
class Member:
    entry: Entry
    trouble: Trouble
    span: Span
    team: str
    muting: wire.Muting | None
    """The top's own muting, combined with that of the Node which began its trouble."""

    @property
    def id(self) -> str:
        return self.entry.id

    @property
    def is_blind_spot(self) -> bool:
        return self.entry.group == blind_spots.GROUP

    @property
    def severity(self) -> Severity:
        if self.muting and self.muting.severity:
            return self.muting.severity
        return "critical" if self.trouble.is_down else "warning"

    @property
    def silenced_until(self) -> float:
        return seconds(self.muting.until) if self.muting else 0

    @property
    def later_reason(self) -> str | None:
        """Why the top is broken now, if another cause has taken the place of the one that began its trouble."""
        trouble = self.trouble
        if trouble.origin_ended and trouble.is_unwell and trouble.cause:
            return family_of(trouble.cause.reason)
        return None

    @property
    def rank(self) -> tuple[object, ...]:
        """Sorts the worst first, and what has recovered last."""
        trouble, health = self.trouble, Health.FAILED if self.trouble.failed_at else self.entry.health
        is_over = trouble.ended is not None and not trouble.failed_at
        return is_over, SEVERITIES.index(self.severity), WORST_FIRST.index(health), self.entry.order[2:]

    def as_entry(self) -> Entry:
        """Returns the top as filters are to see it. A Job that failed and is gone still fits `health=Failed`."""
        entry, trouble = self.entry, self.trouble
        if cause := trouble.cause:
            origin = trouble.origin and trouble.origin.subject
            nodes = filter(None, (cause.node, origin and origin.kind == "Node" and origin.name))
            fault, reasons = fault_and_reasons([cause], "")
            entry = structs.replace(entry, nodes=(*entry.nodes, *nodes), fault=fault, reasons=reasons)
        if trouble.is_unwell and not entry.flapping:
            return entry
        root = self.affected().value
        return structs.replace(entry, health=root.health, status=root.status)

    def affected(self) -> Lossless[wire.Affected]:
        """Returns the top as it is now, or as it was while broken if it has recovered or is flapping."""
        record, trouble = self.entry.lossless(), self.trouble
        state = record.value
        if trouble.ended is not None or troubles.is_well_but_flapping(state):
            record = _as_then(record, trouble)
        if not (causes := [record.part(cause) for cause in record.value.causes[:1]]) and state.episode:
            causes = [record.part(state.episode.cause)] if state.episode.cause else []
        if self.muting and self.muting != state.resource.muting:
            record = record.replace(resource=record.part(state.resource).replace(muting=Lossless.of(self.muting)))
        if record.value.unlisted_causes:
            record = record.replace(unlisted_causes=None)
        return record.recast(
            wire.Affected,
            id=self.id,
            ended=None if trouble.ended is None or trouble.failed_at else format_time(trouble.ended),
            causes=[cause.replace(message=clip(cause.value.message, _MAX_TEXT_BYTES)) for cause in causes],
            causes_total=max(causes_total(record.value), len(causes)),
            details={},
            message=clip(record.value.message, _MAX_TEXT_BYTES),
        )


def of_blind_spot(spot: blind_spots.BlindSpot, policy: IncidentPolicy, ended: float | None = None) -> Member:
    entry = spot.entry()
    trouble = troubles.of_record(entry.record(), policy.hold)
    assert trouble
    span = Span(spot.cause, trouble.began, trouble.began, is_subject=True)
    return Member(entry, replace(trouble, ended=ended, is_unwell=ended is None), span, "", None)


def severity_of(members: Iterable[Member]) -> Severity:
    return min((member.severity for member in members), key=SEVERITIES.index)


def _as_then(record: Lossless[wire.Record], trouble: Trouble) -> Lossless[wire.Record]:
    state, (stay, _) = record.value, troubles.last_unwell_period(record.value)
    last = stay[-1] if stay and (state.flapping or seconds(stay[-1].time) >= trouble.began) else None
    if last:
        then: dict[str, object] = {"status": last.status, "health": last.health, "reason": last.reason}
    elif state.flapping:
        then = {"status": "Degraded", "health": Health.DEGRADED, "reason": "Flapping"}
    else:
        then = {"status": "Progressing", "health": Health.PROGRESSING, "reason": "", "stuck": True}
    causes = [record.part(last.cause)] if last and last.cause and not state.episode else []
    return record.replace(
        **then,
        message="",
        available=state.available if trouble.ended is None else None,
        chain=[],
        causes=causes,
        causes_total=len(causes),
        health_since=format_time(trouble.failed_at or trouble.began),
    )
