"""What keeps state bounded: deleted objects and children without a root go after the retention.

Nothing that a live root needs ever expires.
"""

from statusflow.engine.facts import Child
from statusflow.engine.outputs import Outputs
from statusflow.engine.policy import Policy
from statusflow.engine.row import Row


def due(row: Row, policy: Policy) -> float | None:
    return None if row.oldest is None else row.oldest + policy.retention


def note_child(row: Row, child: Child) -> None:
    # Any arrival may have displaced a namesake, whose version now waits to expire.
    if child.revision.deleted or not row.family.counts(child) or row.family.has_spent:
        row.may_expire(child.revision.received)


def sweep(row: Row, now: float, policy: Policy, outputs: Outputs) -> None:
    if row.oldest is None or row.oldest + policy.retention > now:
        return
    row.oldest = None

    def expired(received: float) -> bool:
        if received + policy.retention <= now:
            return True
        row.may_expire(received)
        return False

    # A deleted root may come back, as from Cloudpods' recycle bin, so its children last as long as it does.
    deleted = [root for root in (row.root, *row.links.values()) if root and root.revision.deleted]
    orphaned = max((root.revision.received for root in deleted), default=0.0) if not row.anchor else 0.0
    for child in list(row.children.values()):
        if not (child.facts and row.family.counts(child)) and expired(max(child.revision.received, orphaned)):
            row.family.remove(child)

    for former in [former for former in row.former if expired(former.received)]:
        row.former.remove(former)
        if former.record:
            outputs.forget(former.record)

    for root in deleted:
        if not expired(root.revision.received):
            continue
        if root is not row.root:
            del row.links[root.resource.uid]
        elif record := row.record:
            outputs.forget(record)
            row.root = row.track = None
    if row.is_empty:
        # An empty row must equal a missing one, because the worker may drop it at any time.
        row.time, row.truncated = 0.0, False
