"""Chooses the recent change, if any, that is shown as the likely reason for a root's first cause."""

from msgspec import structs

from statusflow.diagnosis.catalogue import family_of, fault_of
from statusflow.kinds.children.findings import ChangedObject
from statusflow.kinds.declaration import CONFIG_MAP
from statusflow.kinds.statusless import SECRET
from statusflow.kinds.template_digests import RESTART
from statusflow.model.reasons import Fault
from statusflow.model.times import format_time, parse_time
from statusflow.model.wire import Cause, CauseSubject, FieldChange, Record, SpecChange

# An edit is dated when statusflow sees it, but a Pod is dated by the cluster's clock in whole seconds.
_SLACK_SECONDS = 5
_EDIT_SECONDS = 24 * 3600
"""An edit is not blamed for a problem that begins more than this long after it."""
_CONFIG_SECONDS = 3600
"""The same limit for a ConfigMap or a Secret. It is shorter, because nothing shows whether a Pod read the new data."""
_CONFIG_KINDS = (CONFIG_MAP[1], SECRET[1])


def with_suspect(
    cause: Cause,
    edit: SpecChange | None,
    config: ChangedObject | None,
    earlier: Record | None,
    *,
    pod_created: float | None,
    began: float,
) -> Cause:
    """Returns the cause with the change that is suspected of it.

    `edit` is the root's latest edit, and `began` is when its problem began. `pod_created` is when the cause's Pod was
    created. `earlier` is the root's previous record, if it showed the same problem.
    """
    fault = fault_of(cause)
    if fault is Fault.CHOICE or (fault is Fault.INFRASTRUCTURE and (cause.subject or cause.signature)):
        return cause
    edited = parse_time(edit.time) or 0 if edit else 0
    is_of_its_revision = (pod_created or began) >= edited - _SLACK_SECONDS
    if not is_of_its_revision or began - edited > _EDIT_SECONDS:
        edit = None
    if edit and earlier and edited > began + _SLACK_SECONDS and not _has_made_it_worse(edit, cause, earlier):
        edit = None

    # People restart a workload to make it read a ConfigMap, so the restart is not the change.
    is_edit_later = edit and config and edited > config.time and not _is_restart(edit)
    if config and 0 <= began - config.time <= _CONFIG_SECONDS and not is_edit_later:
        field = FieldChange(field=config.kind, path=config.name, old=None, new=None)
        change = SpecChange(time=format_time(config.time), generation=None, changes=[field])
        return structs.replace(cause, change=change, subject=cause.subject or CauseSubject(config.kind, config.name))
    # Only the latest write of a ConfigMap is known, so an attempted fix hides the write that broke it.
    blamed = _blamed_on_config(cause, earlier) if earlier else None
    edited = edited if edit and not _is_restart(edit) else 0
    if blamed and blamed.change and edited <= (parse_time(blamed.change.time) or 0):
        return structs.replace(cause, change=blamed.change, subject=cause.subject or blamed.subject)
    return structs.replace(cause, change=edit) if edit else cause


def _is_restart(edit: SpecChange) -> bool:
    return all(one.field == RESTART for one in edit.changes)


def _has_made_it_worse(edit: SpecChange, cause: Cause, earlier: Record) -> bool:
    """Returns whether the failure is new since the edit. Otherwise an edit during a problem is an attempted fix."""
    if _is_restart(edit):
        return False
    edited = parse_time(edit.time) or 0
    before = [one.cause for one in earlier.history if one.cause and (parse_time(one.time) or 0) < edited]
    if not before:
        return any(one.change == edit for one in earlier.causes[:1])
    return not _is_alike(cause, before[-1])


def _blamed_on_config(cause: Cause, earlier: Record) -> Cause | None:
    for one in (*earlier.causes[:1], earlier.episode.cause if earlier.episode else None):
        if one and one.change and one.change.changes[0].field in _CONFIG_KINDS and _is_alike(cause, one):
            return one
    return None


def _is_alike(cause: Cause, other: Cause) -> bool:
    if cause.signature and other.signature:
        return cause.signature == other.signature
    if cause.exit_code is not None and other.exit_code is not None:
        return cause.exit_code == other.exit_code
    return family_of(cause.reason) == family_of(other.reason)
