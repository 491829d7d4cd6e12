"""Chooses the change that is offered as the reason for a root's first cause, if any may be."""

from msgspec import structs

from statusflow.diagnosis.catalogue import fault_of
from statusflow.kinds.children.findings import ChangedObject
from statusflow.kinds.template_digests import RESTART
from statusflow.model.reasons import Fault
from statusflow.model.times import format_time, parse_time
from statusflow.model.wire import Cause, CauseSubject, FieldChange, SpecChange

# An edit is dated when it is seen, and a Pod by the cluster's clock in whole seconds.
_SLACK_SECONDS = 5
_EDIT_SECONDS = 24 * 3600
"""Trouble that begins later than this after an edit is not put down to it."""
_CONFIG_SECONDS = 3600
"""The same for a ConfigMap or a Secret. Nothing shows whether a Pod has read the new data, so it is shorter."""


def with_suspect(
    cause: Cause, edit: SpecChange | None, config: ChangedObject | None, *, pod_created: float | None, began: float
) -> Cause:
    """`edit` is the root's latest, and `began` is when its trouble did. `pod_created` is of the cause's Pod."""
    fault = fault_of(cause)
    if fault is Fault.CHOICE or (fault is Fault.INFRASTRUCTURE and (cause.subject or cause.signature)):
        return cause
    edited = parse_time(edit.time) or 0 if edit else 0
    is_of_its_revision = (pod_created or began) >= edited - _SLACK_SECONDS
    if not is_of_its_revision or began - edited > _EDIT_SECONDS:
        edit = None

    # People restart a workload to make it read a ConfigMap, so the restart is not the change.
    is_edit_later = edit and config and edited > config.time and any(one.field != RESTART for one in edit.changes)
    if config and 0 <= began - config.time <= _CONFIG_SECONDS and not is_edit_later:
        field = FieldChange(field=config.kind, path=config.name, old=None, new=None)
        change = SpecChange(time=format_time(config.time), generation=None, changes=[field])
        return structs.replace(cause, change=change, subject=cause.subject or CauseSubject(config.kind, config.name))
    return structs.replace(cause, change=edit) if edit else cause
