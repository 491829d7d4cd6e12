"""Decides what one receiver is told, by comparing the records with what it has been told.

It goes by states and not by events, so it has no position to lose: after any restart, the same comparison is made.
"""

from statusflow.notify import following, opening
from statusflow.notify.alerts import Subject
from statusflow.notify.receiver_state import ReceiverState


def step(desk: ReceiverState, now: float) -> None:
    desk.look(now)
    news = opening.news(desk)
    for thread in desk.book.open_threads():
        if node := thread.alert.incident.node:
            following.share(desk, thread, news.pop(Subject(thread.alert.key, node), []))
        elif not thread.alert.is_summary:
            following.top(desk, thread)
    opening.open_due(desk, news)
    following.summaries(desk)
