"""All that a rule may look at for one verdict."""

import msgspec

from statusflow.diagnosis.recall import Recall
from statusflow.engine.state.child_index import ChildIndex, child_of
from statusflow.engine.state.facts import RootFacts
from statusflow.engine.state.rows import ObjectRow
from statusflow.kinds.children.pod_facts import PodFacts
from statusflow.kinds.clock import Clock, Durations
from statusflow.kinds.declaration import Kind
from statusflow.kinds.resolver import Child
from statusflow.model.wire import Record


class PodChange(msgspec.Struct, frozen=True, gc=False):
    row: ObjectRow
    before: PodFacts | None
    """None if it is new to this root."""
    after: PodFacts | None
    """None if it has left this root, or is deleted and has nothing more to tell."""

    @property
    def child(self) -> Child:
        return child_of(self.row, self.after or self.before or PodFacts())

    @property
    def is_leaving(self) -> bool:
        return self.row.fact.version.deleted or bool(self.after and self.after.leaving)


class Scene(msgspec.Struct, gc=False):
    kind: Kind
    root: RootFacts
    root_time: float
    """The report time of the root's own object."""
    children: ChildIndex
    changes: list[PodChange]
    """The Pods that just changed. At first sight, all."""
    replaced: list[PodChange]
    """At first sight of a root that replaces its Pods, those that a namesake has replaced already."""
    previous: Record | None
    first_seen: float
    recall: Recall
    """The rules change it."""
    now: float
    """Report time."""
    clock: Clock
    durations: Durations

    @property
    def fails_together(self) -> bool:
        return self.kind.fails_together or self.root.activity.fails_together

    def lasted(self, mark: str, seconds: float) -> int:
        """For a mark that is ranked by the start of a state: how many have been in it for that long."""
        if not self.children.has(mark):
            return 0
        count = self.children.count(mark, up_to=self.clock.proven - seconds)
        # The clock is to know of the last that has, and of the next that will.
        for since in (self.children.rank_at(mark, count - 1), self.children.rank_at(mark, count)):
            if since is not None:
                self.clock.has_lasted(since, seconds)
        return count
