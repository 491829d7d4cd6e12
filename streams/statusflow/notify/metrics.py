"""The notifier's metrics."""

import time
from collections.abc import Iterator

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from statusflow.notify.service import Notifier
from statusflow.notify.state.rows import NoticeStep

_PREFIX = "statusflow_notify_"


class NotifierMetrics(Collector):
    def __init__(self, notifier: Notifier) -> None:
        self._notifier = notifier

    def collect(self) -> Iterator[Metric]:
        notifier, model, now = self._notifier, self._notifier.model, time.time()
        is_active = notifier.is_active and not model.stale
        yield GaugeMetricFamily(
            f"{_PREFIX}active", "1 while this process is the active notifier and hears its source.", is_active
        )

        text = "0 while the notification state cannot be stored."
        yield GaugeMetricFamily(f"{_PREFIX}storing", text, not (notifier.saver and notifier.saver.is_behind))

        def gauge(name: str, text: str) -> GaugeMetricFamily:
            return GaugeMetricFamily(_PREFIX + name, text, labels=["receiver"])

        sent = CounterMetricFamily(f"{_PREFIX}sent", "Notifications delivered.", labels=["receiver", "type"])
        failures = CounterMetricFamily(f"{_PREFIX}failures", "Attempts that failed.", labels=["receiver"])
        up = gauge("receiver_up", "0 while the last attempt failed.")
        open = gauge("incidents", "Open incidents that are routed to the receiver.")
        waiting = gauge("waiting", "Notifications that are not delivered yet.")
        oldest = gauge("oldest_waiting_seconds", "The age of the oldest undelivered notification.")
        for sender in notifier.senders:
            name, notifications = [sender.receiver.name], sender.notifications
            for step in NoticeStep:
                sent.add_metric([*name, step], sender.sent[step])
            failures.add_metric(name, sender.failures)
            up.add_metric(name, not sender.fault)
            open.add_metric(name, sum(not tracked.alert.is_summary for tracked in notifications.open_alerts()))
            waiting.add_metric(name, sum(len(tracked.outbox) for tracked in notifications.alerts.values()))
            oldest.add_metric(name, max((now - notice.time for notice in notifications.waiting()), default=0))
        yield from (sent, failures, up, open, waiting, oldest)
