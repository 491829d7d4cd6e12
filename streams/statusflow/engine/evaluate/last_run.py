"""Remembers how a root was last judged, so that the next event runs only the code whose inputs it has changed.

Most events are about a Pod that starts or stops normally. Such a Pod is a leaf: it owns nothing, so it reaches its root
only through the root's indexes and sums. A root is *settled* while it has no cause and no owner, and its resolver reads
its children only through indexes. For a leaf of a settled root, the engine takes the shortest of three ways:

1. No input of the resolver or of a rule has changed. Nothing is run.
2. Some inputs have changed, but the verdict and every opinion come out as before. The record is not built again.
3. The root is judged in full.

All of this is in memory only. After a recovery, each root takes the third way once, so all three must give the same
bytes.
"""

from collections.abc import Sequence
from functools import cache, lru_cache

import msgspec

from statusflow.diagnosis.runner import Plan, Run
from statusflow.engine.state import keys
from statusflow.engine.state.child_index import GPUS, ChildIndex
from statusflow.engine.state.facts import RootFacts
from statusflow.engine.state.graph import Graph
from statusflow.engine.state.objects import Move
from statusflow.engine.state.rows import ObjectRow, StatusRow
from statusflow.kinds.children.findings import Finding
from statusflow.kinds.children.indexes import Lookup
from statusflow.kinds.declaration import Kind
from statusflow.kinds.resolver import Verdict
from statusflow.model.wire import Record


class LastRun(msgspec.Struct, gc=False):
    """The last run of the rules, with what it depended on besides the indexes."""

    run: Run
    plan: Plan
    root: RootFacts
    states: dict[str, bytes]
    verdict: Verdict
    """The verdict, with only the fields that a rule may read."""
    record: Record | None = None
    """The record that the run led to. It is None unless the root is settled."""
    other_inputs: frozenset[Lookup] = frozenset()
    """The indexes and sums that this record depends on, apart from those of the rules."""

    def settle(self, record: Record | None, kind: Kind) -> None:
        """Marks the root as settled if it has no cause and no owner. Its resolver must read only indexes."""
        if record and not (record.causes or self.root.resource.owner):
            self.record, self.other_inputs = record, _with_gpus(*kind.indexes)

    def had(self, verdict: Verdict) -> bool:
        """Returns whether the root is settled with exactly this verdict."""
        if not self.record or as_rules_see_it(verdict) != self.verdict:
            return False
        record = self.record
        return (verdict.status, verdict.message, verdict.details) == (record.status, record.message, record.details)


def settled_run(status: StatusRow, row: ObjectRow, children: ChildIndex, moves: Sequence[Move]) -> LastRun | None:
    """Returns the last run if it left the root settled, and nothing but these leaves has changed since."""
    last: LastRun | None = children.last_run
    record = status.record
    if not (last and record and last.record is record and status.wake_at is None):
        return None
    # The record says whether a crashed Pod still exists and has a log, which no rule's opinion shows.
    for child, old, _ in moves:
        if child.fact.version.deleted and getattr(old, "crash", None):
            return None
        if record.recent_crash and keys.name_of(child.fact.address) == record.recent_crash.name:
            return None
    return last if last.root is row.fact.root and last.states is status.rule_states else None


def is_unaffected(status: StatusRow, row: ObjectRow, children: ChildIndex, moves: Sequence[Move]) -> bool:
    """Returns whether these changes of leaves have reached no input of the root's resolver or of any rule."""
    last, touched = settled_run(status, row, children, moves), children.touched
    if last and touched.isdisjoint(last.plan.wakers_while_well) and touched.isdisjoint(last.other_inputs):
        children.forget_touched()
        return True
    return False


def has_left(crash: Finding, root: ObjectRow, graph: Graph) -> bool:
    """Returns whether the crashed Pod is still in the table, but is no longer a child of this root.

    The record says whether that Pod exists, but its deletion would not reach the root. So the root cannot be settled.
    """
    pod = graph.get(crash.origin.address, crash.origin.uid)
    return pod is not None and not graph.is_replaced(pod) and not graph.is_linked_to(pod, root)


def as_rules_see_it(verdict: Verdict) -> Verdict:
    if verdict.causes:
        return Verdict("", verdict.health, verdict.reason, causes=verdict.causes)
    return _shared_verdict("", verdict.health, verdict.reason)


_shared_verdict = lru_cache(maxsize=256)(Verdict)


@cache
def _with_gpus(*indexes: Lookup) -> frozenset[Lookup]:
    return frozenset((GPUS, *indexes))
