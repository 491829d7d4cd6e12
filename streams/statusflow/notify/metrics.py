"""The notifier's metrics."""

import time
from collections.abc import Iterator

from prometheus_client.core import Metric
from prometheus_client.registry import Collector

from statusflow.metrics import catalogue
from statusflow.notify.service import Notifier
from statusflow.notify.state.rows import NoticeStep


class NotifierMetrics(Collector):
    def __init__(self, notifier: Notifier) -> None:
        self._notifier = notifier

    def collect(self) -> Iterator[Metric]:
        notifier, model, now = self._notifier, self._notifier.model, time.time()
        is_active = notifier.is_active and not model.stale
        yield catalogue.NOTIFY_ACTIVE.single(is_active)
        yield catalogue.NOTIFY_STORING.single(not (notifier.saver and notifier.saver.is_behind))

        sent, failures, up, incidents, waiting, oldest = {}, {}, {}, {}, {}, {}
        for sender in notifier.senders:
            name, notifications = (sender.receiver.name,), sender.notifications
            for step in NoticeStep:
                sent[*name, step] = sender.sent[step]
            failures[name], up[name] = sender.failures, not sender.fault
            incidents[name] = sum(not tracked.alert.is_summary for tracked in notifications.open_alerts())
            waiting[name] = sum(len(tracked.outbox) for tracked in notifications.alerts.values())
            oldest[name] = max((now - notice.time for notice in notifications.waiting()), default=0)
        yield catalogue.NOTIFY_SENT.family(sent)
        yield catalogue.NOTIFY_FAILURES.family(failures)
        yield catalogue.NOTIFY_RECEIVER_UP.family(up)
        yield catalogue.NOTIFY_INCIDENTS.family(incidents)
        yield catalogue.NOTIFY_WAITING.family(waiting)
        yield catalogue.NOTIFY_OLDEST_WAITING.family(oldest)
