"""Opens the incidents that a receiver has not heard of, once they have lasted."""

from collections import defaultdict
from collections.abc import Sequence

from msgspec import structs

from statusflow.incidents.troubles import Trouble
from statusflow.notify import alerts
from statusflow.notify.alerts import Subject
from statusflow.notify.receiver_state import ReceiverState
from statusflow.notify.rows import Step, Thread

Groups = dict[Subject, list[Trouble]]


def news(desk: ReceiverState) -> Groups:
    """The troubles that are in no open thread."""
    threads = desk.book.open_threads()
    known = {id for thread in threads for id in thread.members}
    found: Groups = defaultdict(list)
    for id, top in desk.fleet.tops.items():
        if desk.receiver in top.receivers and id not in known and (trouble := desk.untold(top)):
            found[desk.subject(trouble)].append(trouble)

    # A Node whose workloads tell of it needs no word of its own.
    shared = {(members[0].entry.cluster, subject.node) for subject, members in found.items()}
    shared |= {(thread.alert.incident.cluster, thread.alert.incident.node) for thread in threads}
    for cluster, name in shared:
        if name and (node := desk.fleet.model.node(cluster, name)):
            found.pop(Subject(node.id), None)
    return found


def open_due(desk: ReceiverState, groups: Groups) -> None:
    old: Groups = {}
    old_are_due = True
    for subject, members in groups.items():
        is_due = desk.is_due(members, of_a_node=bool(subject.node))
        if all(_is_old(desk, member) for member in members):
            old[subject] = members
            old_are_due &= is_due
        elif is_due:
            _open(desk, subject, members)
    if old:
        latest = max(desk.seen_at(member) for members in old.values() for member in members)
        if not (desk.timers.reached(latest + desk.patience.gather) and old_are_due):
            return
        _open_old(desk, old)
    if desk.is_starting:
        desk.book.start(desk.fleet.routes.digest)


def _is_old(desk: ReceiverState, trouble: Trouble) -> bool:
    return trouble.is_inventory or (desk.is_starting and desk.was_there_first(trouble))


def _open(desk: ReceiverState, subject: Subject, members: Sequence[Trouble], summary: str | None = None) -> None:
    memos = (desk.book.memos.get(member.entry.id) for member in members)
    recoveries = [memo.recovered_at for memo in memos if memo and memo.recovered_at]
    alert = alerts.opened(subject, members, desk.fleet, desk.now)
    if all(member.is_failure for member in members):
        alert = structs.replace(alert, expires_at=desk.now + desk.terms.failure_lasts)
    thread = Thread(
        alert,
        [member.entry.id for member in members],
        [alerts.state_of(members[0])],
        told_at=desk.now,
        is_relapse=any(desk.now - time < desk.patience.flapping_window for time in recoveries),
        summary=summary,
    )
    if summary:
        desk.book.keep(thread)
    else:
        desk.book.tell(thread, Step.OPENED, desk.now)


def _open_old(desk: ReceiverState, old: Groups) -> None:
    summary, lasts = None, desk.terms.failure_lasts
    expired = [
        subject
        for subject, members in old.items()
        if all(member.is_failure and desk.now - member.began > lasts for member in members)
    ]
    if not desk.groups_itself and (len(old) > 1 or expired):
        thread = Thread(alerts.summary(list(old.values()), desk.fleet, desk.now), [])
        desk.book.tell(thread, Step.SUMMARY, desk.now)
        summary = thread.alert.key
    for subject in expired:
        for member in old.pop(subject):
            desk.let_go(member.entry.id, has_failed=True)
    for subject, members in old.items():
        _open(desk, subject, members, summary)
