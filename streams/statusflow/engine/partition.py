"""The second stage, which applies facts and ticks to the rows of one partition of the table.

One fact changes several rows, and a crash may keep any subset of them. A turn writes its status rows before its object
rows. So if one object row of a turn has survived, all status rows of that turn have too. The rules for replaying facts
after a crash follow from that:

- A fact never changes a row whose offset is at or above its own.
- Facts up to the highest offset of any object row only update the other object rows, and no root is judged. Their
  verdicts are already in the status rows, and judging again would see a mix of older and newer objects.
- Facts below the checkpoint are skipped, because the rows that they created may have been removed since.

Each fact and each tick says how far a cluster's clock has come. The timers that are due by then fire first, each at its
own time. So what they announce does not depend on when or how fast the facts are read.
"""

from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence, Set
from enum import StrEnum
from operator import attrgetter

from msgspec.structs import replace

from statusflow.diagnosis.registry import follow_parts
from statusflow.engine.evaluate import change_detection, last_run, lineage
from statusflow.engine.evaluate.change_detection import INVENTORY_AGE
from statusflow.engine.evaluate.effects import MAX_OUTBOX_BYTES, Effects
from statusflow.engine.evaluate.evaluation import Trigger
from statusflow.engine.evaluate.evaluator import Evaluator
from statusflow.engine.route import root_fields
from statusflow.engine.state import expiry, interning, keys, rewinding
from statusflow.engine.state.facts import Fact, Nothing, Tick, Worth
from statusflow.engine.state.keys import Address
from statusflow.engine.state.objects import Concerned, Move, Objects
from statusflow.engine.state.rows import CHECKPOINT_KEY, Checkpoint, ObjectRow, Row, ShardRow, StatusRow
from statusflow.engine.state.schedule import Schedule
from statusflow.model.times import parse_time

MAX_WAKES = 1000
"""How often one fact or tick may wake one root. A plugin may ask for every second, and a clock may jump by months."""

_NOTHING = Nothing()
_value_of = attrgetter("value")
_state = attrgetter(
    *("wake_at", "waiting_since", "calm_at", "deleted_at", "ask_more_at", "review", "reviewed_at"),
    *("memory", "degradations", "asked", "rule_states"),
)
"""Returns every field of a status row that can change while its record stays the same."""


class Outcome(StrEnum):
    APPLIED = "applied"
    DROPPED = "dropped"
    """The fact is not newer than the stored version."""
    WENT_BACK = "went back"
    """The fact was dropped although it was sent later than the stored version."""
    REPLAYED = "replayed"


class Partition(Mapping[str, Row]):
    """One partition of the table. As a mapping, it holds each row under its key in the changelog."""

    def __init__(self, evaluator: Evaluator, rows: Iterable[Row] = ()) -> None:
        self.evaluator = evaluator
        self.statuses: dict[tuple[Address, str], StatusRow] = {}
        self.checkpoint = Checkpoint()
        self._highest = -1
        self._timers: defaultdict[str, Schedule[StatusRow]] = defaultdict(lambda: Schedule(self._timer_of))
        """The timers of each cluster."""
        self._woken: Container[StatusRow] = ()
        """The rows that the current fact or tick has woken.

        They already have its offset, but it must still be applied.
        """
        self._expiries = Schedule(self._expiry_of)
        self._is_loading = False
        self.objects = Objects(self._note_need)
        for row in rows:
            self.load(row)
        self.finish_loading()

    def load(self, row: Row) -> None:
        """Adds a stored row whose key is not held yet. Rows may come in any order. Call `finish_loading` afterwards."""
        self._is_loading = True
        if isinstance(row, ObjectRow):
            self.objects.load(row)
            interning.share_row(row)
            self._highest = max(self._highest, row.offset)
        elif isinstance(row, StatusRow):
            interning.share_stored(row)
            self.statuses[row.address, row.uid] = row
            self._note_timer(row)
            self._expiries.note(row)
        else:
            self.checkpoint = row

    def finish_loading(self) -> None:
        """Schedules the expiry of the loaded objects.

        During loading, most children would have seemed to have no root.
        """
        if self._is_loading:
            self._is_loading = False
            for row in self.objects:
                self._expiries.note(row)
            for status in self.statuses.values():
                if root := self.objects.get(status.address, status.uid):
                    interning.share_between(status, root)
            self.statuses = {(status.address, status.uid): status for status in self.statuses.values()}

    def __getitem__(self, key: str) -> Row:
        row: Row | None = None
        match key.split(":"):
            case ["o", shard, path, uid]:
                row = self.objects.get(f"{shard}:{path}", keys.split(uid)[0])
            case ["s", shard, path, uid]:
                row = self.statuses.get((f"{shard}:{path}", keys.split(uid)[0]))
            case [name] if name == CHECKPOINT_KEY and self.checkpoint.time:
                row = self.checkpoint
        if row is None:
            raise KeyError(key)
        return row

    def __iter__(self) -> Iterator[str]:
        return (row.key for row in self.rows())

    def __len__(self) -> int:
        return len(self.objects) + len(self.statuses) + bool(self.checkpoint.time)

    def rows(self) -> Iterator[Row]:
        yield from self.objects
        yield from self.statuses.values()
        if self.checkpoint.time:
            yield self.checkpoint

    def apply(self, fact: Fact, offset: int, effects: Effects) -> Outcome:
        """Applies one fact.

        It keeps and may modify `fact`, changes rows in place, and adds the changes to `effects`.
        """
        row, version = self.objects.get(fact.address, fact.uid), fact.version
        if offset < self.checkpoint.offset or (row and offset <= row.offset):
            return Outcome.REPLAYED
        clock, holds_timers = fact.clock, fact.holds_timers
        fact.clock, fact.holds_timers, self._woken = None, False, ()
        if clock is not None and not holds_timers and offset > self._highest:
            self._fire_timers(keys.cluster_of(fact.address), clock, version.received, offset, effects)
        if row and not version.supersedes(row.fact.version):
            return Outcome.WENT_BACK if version.went_back(row.fact.version) else Outcome.DROPPED
        if not row and self.checkpoint.covers(fact):
            return Outcome.DROPPED

        _inherit(fact, row.fact if row else None)
        # A new version of a known object came about when it was reported. Otherwise only the creation time is known.
        evidence = version.time if row and version.is_other_than(row.fact.version) else fact.created
        is_leaf = self.objects.is_leaf(fact)
        if row:
            for shard in row.fact.copies:
                if shard not in fact.copies:
                    departure = Fact(keys.moved(fact.address, shard), fact.uid, fact.created, version, clock=clock)
                    departure.holds_timers = holds_timers
                    effects.facts.append(departure)
            fact.address, fact.uid, row.offset = row.fact.address, row.fact.uid, offset  # shares the strings
            concerned = self.objects.update(row, fact, is_leaf)
            interning.share_version(row)
        else:
            born = version.received if fact.created is None else fact.created
            row = ObjectRow(offset, fact, version.time, offset, born, not version.deleted)
            concerned = self.objects.add(row, is_leaf)
            interning.share_row(row)
        effects.objects[row] = None

        if offset > self._highest:
            self._highest = offset
            if is_leaf:
                self._drop_unaffected(concerned)
            if concerned or not is_leaf or (fact.address, fact.uid) in self.statuses:
                trigger = Trigger(row.time, version.received if clock is None else clock, version.received)
                trigger.evidence, trigger.is_leaf = evidence, is_leaf
                self._evaluate_all(row, concerned, trigger, offset, effects)
        return Outcome.APPLIED

    def _drop_unaffected(self, concerned: Concerned) -> None:
        """Removes the roots that a leaf's change cannot affect. This is the first way in `last_run`."""
        for root, moves in list(concerned.items()):
            status = self.statuses.get((root.fact.address, root.fact.uid))
            if status and last_run.is_unaffected(status, root, self.objects.children(root), moves):
                del concerned[root]

    def _evaluate_all(
        self, row: ObjectRow, concerned: Concerned, trigger: Trigger, offset: int, effects: Effects
    ) -> None:
        """Judges the concerned roots. The row itself comes last, so a replaced namesake is reported Deleted first."""
        fact, own_moves = row.fact, concerned.pop(row, ())
        for root, moves in concerned.items():
            self._evaluate(root, moves, replace(trigger), offset, effects)
        if fact.root or (fact.address, fact.uid) in self.statuses:
            trigger.is_own, trigger.is_leaf = True, False
            self._evaluate(row, own_moves, trigger, offset, effects)

    @property
    def clusters(self) -> Set[str]:
        """Returns the clusters that may have timers."""
        return self._timers.keys()

    def next_due(self, until: float, clusters: Iterable[str] | None = None) -> float | None:
        """Returns the first time up to `until` at which a row expires or a timer is due, by default in any cluster."""
        timers = (self._timers[cluster] for cluster in (self.clusters if clusters is None else clusters))
        times = [self._expiries.first(until), *(schedule.first(until) for schedule in timers)]
        return min([time for time in times if time is not None], default=None)

    @property
    def is_crowded(self) -> bool:
        return expiry.is_crowded(self.objects, self.evaluator.policy.max_shard_objects)

    def cutoffs(self) -> dict[str, Worth]:
        """Returns the value for `Tick.crowded`."""
        return expiry.cutoffs(self.objects, self.evaluator.policy.max_shard_objects)

    def tick(self, tick: Tick, offset: int) -> Iterator[Effects]:
        """Applies a tick, and yields its effects in rounds.

        The caller must write all earlier effects first, and must write each round in full before it asks for the next.
        Whether a row expires depends on other rows. Because rows are removed in rounds, those that a crash leaves are
        still consistent, and a replay of the tick reaches the same result.
        """
        if offset < self.checkpoint.offset:
            return
        effects, self._woken = Effects(), ()
        if tick.rewinds:
            self._rewind(tick.time, offset, effects)
            yield effects
            return
        if offset <= self._highest:
            return
        if tick.crowded:
            self._mark_truncated(tick, offset, effects)
        else:
            for cluster in list(self._timers):
                self._fire_timers(cluster, tick.clocks.get(cluster, tick.time), tick.time, offset, effects)
        while removals := self._removable_surplus(tick) or self._expired(tick.time, offset):
            if self.checkpoint.offset != offset:
                self.checkpoint = effects.checkpoint = Checkpoint(offset, tick.time, tick.input_offsets)
            for row in removals:
                if isinstance(row, ObjectRow):
                    self.objects.remove(row)
                else:
                    del self.statuses[row.address, row.uid]
                row.offset = offset
            effects.removed = removals
            yield effects
            effects = Effects()
        if tick.crowded:
            self._expiries.prune()
        if effects.statuses:
            yield effects

    def _fire_timers(self, cluster: str, until: float, received: float, offset: int, effects: Effects) -> None:
        if self._timers[cluster].first(until) is None:
            return
        due = self._timers[cluster].take(until)
        self._woken = woken = {status for status in due if status.offset < offset}
        for status in due:
            if status in woken and (root := self.objects.get(status.address, status.uid)):
                self._wake(root, status, until, received, offset, effects)
            self._note_timer(status)

    def _wake(
        self, root: ObjectRow, status: StatusRow, until: float, received: float, offset: int, effects: Effects
    ) -> None:
        """Fires a root's due timers, each of which may set another. If the outbox fills up, the rest fire later."""
        limit = _outbox_bytes(status) + MAX_OUTBOX_BYTES
        for wakes_left in reversed(range(MAX_WAKES)):
            due = self.evaluator.due(status)
            if due is None or due > until or _outbox_bytes(status) > limit:
                return
            time = due if wakes_left else until
            self._evaluate(root, (), Trigger(time, time, received, ticked=True), offset, effects)

    def _mark_truncated(self, tick: Tick, offset: int, effects: Effects) -> None:
        living = (row for row in expiry.surplus(self.objects, tick.crowded) if not row.fact.version.deleted)
        for root in {root: None for row in living for root in self.objects.roots(row)}:
            status = self.statuses.get((root.fact.address, root.fact.uid))
            # A replay of the tick finds some of the children gone, and must not judge their root by that.
            if not (status and status.truncated):
                self._evaluate(root, (), Trigger(root.time, root.time, tick.time), offset, effects, truncated=True)

    def _rewind(self, now: float, offset: int, effects: Effects) -> None:
        if offset > self._highest:
            for status in self.statuses.values():
                if status.offset < offset and rewinding.rewind_status(status, now, self.evaluator.policy):
                    status.offset = offset
                    effects.statuses[status] = status.record
                    self._note_timer(status)
                    self._expiries.note(status)
        for row in self.objects:
            if row.offset < offset and rewinding.rewind_object(row, now):
                row.offset, self._highest = offset, max(offset, self._highest)
                effects.objects[row] = None
                self._expiries.note(row)

    def hasten_reviews(self, now: float) -> None:
        """Makes overdue reviews due now. Call it once all input is in.

        The objects of a list look like late events, so their reviews would otherwise be postponed.
        """
        for status in self.statuses.values():
            if status.review and status.review[0] <= now < status.review[1]:
                status.review = status.review[0], now
                self._note_timer(status)

    def backdate_waits(self) -> None:
        """Dates each wait back to its earliest cause. After a first list, this lets a new process see what is stuck."""
        for status in self.statuses.values():
            causes = status.record.causes if status.record and status.waiting_since else []
            if began := min(filter(None, (parse_time(str(cause.time or "")) for cause in causes)), default=None):
                status.waiting_since = min(began, status.waiting_since or began)
                self._note_timer(status)

    def settle(self, evaluator: Evaluator, offset: int) -> Effects:
        """Fires each pending `wake_at` timer at its own time, under `evaluator`. This ends a recording."""
        self.evaluator, effects = evaluator, Effects()
        waiting = [(status.wake_at, *key) for key, status in self.statuses.items() if status.wake_at]
        for due, address, uid in sorted(waiting):
            if root := self.objects.get(address, uid):
                self._evaluate(root, (), Trigger(due, due, due, ticked=True), offset, effects)
        return effects

    def _evaluate(
        self,
        row: ObjectRow,
        moves: Sequence[Move],
        trigger: Trigger,
        offset: int,
        effects: Effects,
        truncated: bool = False,
    ) -> None:
        fact = row.fact
        status = self.statuses.get((fact.address, fact.uid))
        root = None if self.objects.is_replaced(row) else fact.root
        if status and status.offset >= offset and status not in self._woken:
            return
        is_reported_gone = not status or status.deleted_at is not None
        if is_reported_gone and not (self.objects.is_live_root(row) or (root and trigger.is_own)):
            if status:
                self._give_top(status, row, offset, effects)
            return
        children = self.objects.children(row) if root and not fact.version.deleted else None
        trigger.time = max(trigger.time, row.time, children.newest if children else 0, status.time if status else 0)
        if not status:
            inventory = fact.created is not None and trigger.time - fact.created > INVENTORY_AGE
            status = StatusRow(offset, fact.address, fact.uid, trigger.time, trigger.time, trigger.time, inventory)
            self.statuses[fact.address, fact.uid] = status

        record, before = status.record, _state(status)
        status.truncated = status.truncated or truncated
        transition = None
        if root and children:
            transition = self.evaluator.live(status, root, row, self.objects, children, moves, trigger)
        elif root:
            transition = self.evaluator.gone(status, lineage.placed(self.objects, row, root.resource), trigger)
        elif record:
            transition = self.evaluator.gone(status, record.resource, trigger)
        if status.record is record and _state(status) == before:
            return

        status.offset = offset
        if status.record is not record:
            status.time = trigger.time
        effects.statuses.setdefault(status, record)
        if transition:
            effects.transitions.append(transition)
        effects.is_full = effects.is_full or _outbox_bytes(status) > MAX_OUTBOX_BYTES
        self._note_timer(status)
        if status.deleted_at is not None:
            self._expiries.note(status)

    def _give_top(self, status: StatusRow, row: ObjectRow, offset: int, effects: Effects) -> None:
        """Sets the top of a deleted part. A backlog can deliver a part's whole life before its top arrives."""
        record, top = status.record, lineage.top_of(self.objects, row)
        if record and top and top != record.resource.part_of:
            status.record, status.offset = change_detection.with_top(record, top), offset
            effects.statuses.setdefault(status, record)

    def _removable_surplus(self, tick: Tick) -> list[ShardRow]:
        return [row for row in expiry.surplus(self.objects, tick.crowded) if not self.objects.has_replaced(row)]

    def _expired(self, time: float, offset: int) -> list[ShardRow]:
        due = self._expiries.take(time)
        for row in due:
            if row.offset > offset:  # a replay: it was changed after this tick
                self._expiries.note(row)
        return [row for row in due if row.offset <= offset]

    def _note_need(self, row: ObjectRow) -> None:
        if not self._is_loading:
            self._expiries.note(row)

    def _note_timer(self, status: StatusRow) -> None:
        self._timers[keys.cluster_of(status.address)].note(status)

    def _timer_of(self, status: StatusRow) -> float | None:
        return self.evaluator.due(status) if self.statuses.get((status.address, status.uid)) is status else None

    def _expiry_of(self, row: ShardRow) -> float | None:
        if isinstance(row, StatusRow):
            since = row.deleted_at if self.statuses.get((row.address, row.uid)) is row else None
        else:
            held = self.objects.get(row.fact.address, row.fact.uid) is row
            since = expiry.unneeded_since(row, self.objects) if held else None
        return None if since is None else since + self.evaluator.policy.retention


def _outbox_bytes(status: StatusRow) -> int:
    return sum(map(len, map(_value_of, status.outbox)))


def _inherit(fact: Fact, held: Fact | None) -> None:
    """Carries state over from the stored version into the new fact. Of a deleted child, only `remains` is kept."""
    if held and held.version.epoch is not None:  # the epoch never falls, or an older event could win again
        fact.version.epoch = max(held.version.listed_at, fact.version.epoch or 0)
    if held and held.root and fact.root:
        root_fields.follow(fact.root, held.root, fact.version.time)
    if held and held.warning and fact.warning:
        fact.warning = fact.warning.following(held.warning)
    for link in fact.links:
        if link.facts:
            before = None
            for earlier in held.links if held else ():
                if earlier.target == link.target and type(earlier.facts) is type(link.facts):
                    before = earlier.facts
                    link.facts = link.facts.following(earlier.facts, fact.version.time)
            if link.facts.parts:
                follow_parts(link.facts, before, fact.version.time)
            if fact.version.deleted:
                link.facts = link.facts.remains() or _NOTHING
            if held and before and link.facts.last_causes and not link.facts.causes:
                fact.uses = held.uses  # the objects that explained its last causes still do
