"""Reads from a top's record the trouble that it is in, or the last one that it was in."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import dropwhile, takewhile

from msgspec import structs

from statusflow.diagnosis.catalogue import is_lost, was_stopped
from statusflow.engine.evaluate.change_detection import INVENTORY_AGE
from statusflow.engine.evaluate.episodes import origin_in
from statusflow.kinds.declaration import NODE
from statusflow.model import wire
from statusflow.model.health import UNWELL, Health
from statusflow.records.derived_fields import began_unseen, changes_in, health_since, is_down, seconds


@dataclass(frozen=True, slots=True, kw_only=True)
class Trouble:
    resource: wire.Resource
    began: float
    ended: float | None
    """When the top served again, was deleted or became Unknown."""
    failed_at: float | None
    """This is set while the top is Failed, and stays so if it is deleted then."""
    cause: wire.Cause | None
    """The top's first cause, or else the best one of the episode."""
    origin: wire.EpisodeOrigin | None
    is_unwell: bool
    """The top is Degraded, Failed, stuck or flapping now. If it is not, and has not `ended`, a fix is on its way."""
    is_down: bool
    is_proven: bool
    """The record itself shows that the trouble is more than a brief glitch."""
    began_unseen: bool
    is_inventory: bool
    """The top was already in this trouble when statusflow first saw it."""
    first_seen: float
    updated: float

    @property
    def is_node(self) -> bool:
        return (self.resource.group, self.resource.kind) == NODE

    @property
    def is_ongoing(self) -> bool:
        """The top has yet to recover, and still can."""
        return self.ended is None and self.failed_at is None

    @property
    def origin_ended(self) -> float | None:
        """When another cause took the place of the one that began the trouble."""
        return seconds(self.origin.ended) if self.origin and self.origin.ended else None

    def is_held(self, now: float, hold: float) -> bool:
        """Tells whether the trouble is still within its hold, and so may turn out to be a brief glitch."""
        return not (self.is_proven or (self.is_unwell and (self.began_unseen or now - self.began >= hold)))


def has_recovery_after_failures(troubles: Iterable[Trouble]) -> bool:
    """Tells whether a workload has recovered since the last failure. If so, what they had in common is over."""
    failed_at = recovered_at = 0.0
    for trouble in troubles:
        if trouble.failed_at is not None:
            failed_at = max(failed_at, trouble.failed_at)
        elif trouble.ended and not trouble.is_node:
            recovered_at = max(recovered_at, trouble.ended)
    return recovered_at > 0 and recovered_at >= failed_at


def is_well_but_flapping(record: wire.Snapshot) -> bool:
    """Tells whether it is expected to fail again. That is not so once it has succeeded or was suspended."""
    return record.flapping and record.health in (Health.HEALTHY, Health.PROGRESSING)


def of_record(record: wire.Record, hold: float) -> Trouble | None:
    """Returns None if the top has had no trouble."""
    if not (episode := record.episode or _episode_before_0_3(record)):
        return None
    began, is_flapping = seconds(episode.began), is_well_but_flapping(record)
    ended = episode.ended or (health_since(record) if record.health is Health.UNKNOWN else None)
    is_over = ended is not None and not is_flapping
    is_unwell = not is_over and (record.health in UNWELL or record.stuck or is_flapping)
    stay, after = last_unwell_period(record)
    failures = [change.time for change in takewhile(lambda change: change.health is Health.FAILED, reversed(stay))]
    failed_at = None
    if record.health is Health.FAILED and is_unwell:
        failed_at = seconds(health_since(record))
    elif failures and after and after.health is Health.DELETED:
        failed_at = seconds(failures[-1])

    if is_unwell:
        is_proven = record.stuck or failed_at is not None
    else:
        # An episode that holds no change to Degraded or Failed was that of a stuck top.
        was_stuck = not after or seconds(after.time) < began
        is_proven = was_stuck or bool(failures) or bool(after and seconds(after.time) - began >= hold)
    return Trouble(
        resource=record.resource,
        began=began,
        ended=seconds(ended) if is_over else None,
        failed_at=failed_at if failed_at is None or failed_at >= began else None,
        cause=record.causes[0] if record.causes and not is_over else episode.cause,
        origin=episode.origin,
        is_unwell=is_unwell,
        is_down=not is_over and (is_down(record) or (record.available is False and not is_flapping)),
        is_proven=is_proven,
        began_unseen=began_unseen(record),
        is_inventory=_is_inventory(record, began),
        first_seen=seconds(record.first_seen),
        updated=seconds(record.updated),
    )


def last_unwell_period(record: wire.Record) -> tuple[Sequence[wire.HistoryEntry], wire.HistoryEntry | None]:
    """Returns the changes of the last time that the top was Degraded or Failed, and the change that ended it."""

    def is_trouble(change: wire.HistoryEntry) -> bool:
        return change.health in UNWELL and not was_stopped([change.cause] if change.cause else [])

    changes = changes_in(record.history)
    earlier = list(dropwhile(lambda change: not is_trouble(change), reversed(changes)))
    stay = list(takewhile(is_trouble, earlier))[::-1]
    return stay, changes[len(earlier)] if 0 < len(earlier) < len(changes) else None


def _episode_before_0_3(record: wire.Record) -> wire.Episode | None:
    """Derives the episode of a record from before release 0.3, which has no episode and no subjects in its causes."""
    stay, after = last_unwell_period(record)
    if (record.health in UNWELL or record.stuck) and not was_stopped(record.causes):
        began, ended, cause = health_since(record), None, next(iter(record.causes), None)
    elif after:
        began, ended, cause = stay[0].time, after.time, stay[-1].cause
    elif is_well_but_flapping(record):
        began, ended, cause = record.since, None, None
    else:
        return None
    first = next((one for one in (*(change.cause for change in stay), cause) if one and is_lost(one)), None)
    loss = first and first.node and structs.replace(first, subject=wire.CauseSubject(NODE[1], first.node))
    return wire.Episode(began=began, ended=ended, cause=cause, origin=origin_in(loss or None, began))


def _is_inventory(record: wire.Record, began: float) -> bool:
    first_seen, created = seconds(record.first_seen), seconds(record.resource.created)
    was_seen_well = any(change.health == Health.HEALTHY for change in record.history)
    is_old = bool(created) and first_seen - created > INVENTORY_AGE
    return is_old and began <= first_seen and not was_seen_well
