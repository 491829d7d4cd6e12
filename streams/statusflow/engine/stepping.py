"""The second stage: one fact or tick applied to its row."""

from collections.abc import Iterable

from statusflow.engine import expiry, judging, relay, reporting
from statusflow.engine.facts import Child, Fact, Root, ServerFact, Tick, replaces
from statusflow.engine.family import Anchor, Arrival
from statusflow.engine.outputs import Outputs
from statusflow.engine.policy import Policy
from statusflow.engine.reporting import Moment
from statusflow.engine.row import Former, Row
from statusflow.resolvers.catalog import Catalog

MAX_FORMER = 50


class Stepper:
    def __init__(self, policy: Policy, catalog: Catalog) -> None:
        self._policy = policy
        self._catalog = catalog

    def step(self, row: Row, fact: Fact | Tick, offset: int, outputs: Outputs) -> bool:
        """Changes `row` in place and adds to `outputs`. False if the row is untouched, as after a repeat."""
        if isinstance(fact, Tick):
            changed = self._tick(row, fact.time, outputs)
        elif isinstance(fact, ServerFact):
            changed = relay.step(row, fact, offset, outputs)
        else:
            changed = self._apply(row, fact, outputs)
        if changed:
            row.offset = offset
        return changed

    def due(self, row: Row) -> float | None:
        """The received time at which a tick next has work to do on this row."""
        times = [expiry.due(row, self._policy)]
        if track := row.track:
            times += (track.wake_at, track.calm_at, reporting.stuck_at(track, self._policy))
        return min([time for time in times if time is not None], default=None)

    def _apply(self, row: Row, fact: Fact, outputs: Outputs) -> bool:
        root, child = fact.root, fact.child
        news = child or root  # a server's view is as new as the event that caused it; its llm may be old
        if news is None:
            return False
        moment = Moment(max(row.time, fact.time), news.revision.received, False, self._policy, outputs)

        of_root = _accept_root(row, root, moment) if root else Arrival.STALE
        of_child = _accept_child(row, child) if child else Arrival.STALE
        if of_root is Arrival.STALE and of_child is Arrival.STALE:
            return False
        row.time = moment.time
        if of_root is Arrival.NEWS:
            self._judge(row, row.family, moment)
        elif of_child is Arrival.NEWS and child:
            alive = child.uid in row.children and not child.revision.deleted and row.family.counts(child)
            self._judge(row, [child] if alive else [], moment)
        return True

    def _tick(self, row: Row, time: float, outputs: Outputs) -> bool:
        due = self.due(row)
        if due is None or due > time:
            return False
        expiry.sweep(row, time, self._policy, outputs)
        before = row.record
        self._judge(row, (), Moment(max(row.time, time), time, True, self._policy, outputs))
        if row.record is not before:
            row.time = max(row.time, time)
        return True

    def _judge(self, row: Row, touched: Iterable[Child], moment: Moment) -> None:
        if not (row.root and row.track):
            return
        if row.root.revision.deleted:
            reporting.report(row.track, row.root, reporting.DELETED, moment)
        else:
            judging.judge(row, row.root, row.track, touched, self._catalog, moment)


def _accept_child(row: Row, child: Child) -> Arrival:
    family = row.family
    arrival = family.accept(child)
    if arrival is not Arrival.STALE:
        expiry.note_child(row, child)
    if family.overflowed:
        row.truncated, family.overflowed = True, False
    return arrival


def _accept_root(row: Row, root: Root, moment: Moment) -> Arrival:
    held, uid = row.root, root.resource.uid
    if held and held.resource.uid == uid:
        if not root.revision.supersedes(held.revision):
            return Arrival.STALE
    elif any(former.uid == uid for former in row.former):
        return Arrival.STALE
    elif held and not replaces(root, held):
        _retire(row, Former(uid, moment.received, None), moment)
        return Arrival.NOTED
    else:
        if held and row.track:
            # Its own DELETED was missed, or is still on its way.
            reporting.report(row.track, held, reporting.DELETED, moment)
            _retire(row, Former(held.resource.uid, moment.received, row.track.record), moment)
            row.truncated = False
        row.track = reporting.start_track(root, moment.time)

    row.root = root
    if root.revision.deleted and row.track:
        row.track.memory, row.track.wake_at = {}, None
        row.may_expire(moment.received)
    row.move_anchor(None if root.revision.deleted else Anchor(uid, root.created))
    return Arrival.NEWS


def _retire(row: Row, former: Former, moment: Moment) -> None:
    row.former.append(former)
    row.may_expire(former.received)
    if len(row.former) > MAX_FORMER and (record := row.former.pop(0).record):
        moment.outputs.forget(record)
