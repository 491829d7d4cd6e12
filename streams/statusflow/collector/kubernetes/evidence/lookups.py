"""All look-ups of one cluster, as its watches see them."""

import asyncio
import time
from collections.abc import Collection

from statusflow._util.tasks import together
from statusflow.collector.kubernetes.api import Api
from statusflow.collector.kubernetes.evidence.exits import ExitLogs
from statusflow.collector.kubernetes.evidence.finder import Finder, FinderContext
from statusflow.collector.kubernetes.evidence.output import OutputTimes
from statusflow.collector.kubernetes.evidence.queues import Queues
from statusflow.collector.kubernetes.evidence.requests import Requests
from statusflow.collector.kubernetes.evidence.scheduler import Lookup, Scheduler, Urgency
from statusflow.collector.kubernetes.evidence.sender import EvidenceSender
from statusflow.collector.kubernetes.evidence.storage_quotas import StorageQuotas
from statusflow.collector.kubernetes.evidence.volumes import Volumes
from statusflow.engine.route.intake import Rules
from statusflow.ingest.events import GroupKind, WatchEvent
from statusflow.kinds.children.evidence import Topic
from statusflow.kinds.declaration import CLAIM, EVENT, POD, WORKLOAD
from statusflow.settings import Logs

_KINDS = frozenset((POD, CLAIM, EVENT, WORKLOAD))


class Lookups:
    def __init__(
        self,
        cluster: str,
        api: Api,
        sender: EvidenceSender,
        rules: Rules,
        logs: Logs,
        asked_names: Collection[str] | None,
    ) -> None:
        limits = api.tuning.lookups
        self.sender, self.requests = sender, Requests(cluster, api, limits)
        self.scheduler = Scheduler(cluster, self.requests, limits)
        self._context = context = FinderContext(self.scheduler, self.requests, sender, limits, asked_names)
        self._finders: list[Finder] = [Volumes(context), StorageQuotas(context), Queues(context)]
        if logs != "off":
            self._finders += [ExitLogs(context, rules.signatures, keeps_line=logs == "line"), OutputTimes(context)]
        self._is_listed = False
        self._has_asked_pods = False

    async def run(self) -> None:
        """Ends only by cancellation."""
        await together(self.scheduler.run(), self._keep_ticking())

    def heard(self, event: WatchEvent) -> None:
        if event.group_kind in _KINDS:
            for finder in self._finders:
                try:
                    finder.heard(event)
                except Exception as error:
                    self.scheduler.log_error(error)

    def sent(self, event: WatchEvent) -> None:
        if event.group_kind not in _KINDS:
            return
        if event.deleted:
            self.sender.forget(event.metadata.uid)
        elif event.group_kind == POD and self._context.is_asked(event.metadata.name):
            self._has_asked_pods = True
        for finder in self._finders:
            try:
                finder.sent(event)
            except Exception as error:
                self.scheduler.log_error(error)

    def listed(self, group_kind: GroupKind, namespace: str, uids: Collection[str]) -> None:
        for finder in self._finders:
            finder.listed(group_kind, namespace, uids)

    def note_all_listed(self) -> None:
        """Starts the look-ups that compare several objects, and would be wrong about half a cluster."""
        self._is_listed = True
        self.queue_due()

    def queue_due(self) -> None:
        for finder in self._finders if self._is_listed else ():
            finder.tick(time.monotonic())

    @property
    def is_pending(self) -> bool:
        """Tells whether a look-up that could change the answer to the question waits or runs."""
        return self.scheduler.has_pending(self._matters)

    def _matters(self, lookup: Lookup) -> bool:
        is_of_another_root = self._has_asked_pods and lookup.topic is Topic.EXIT and lookup.urgency is not Urgency.ASKED
        return not is_of_another_root and lookup.urgency is not Urgency.ROUTINE

    async def _keep_ticking(self) -> None:
        while True:
            await asyncio.sleep(self._context.limits.tick)
            self.queue_due()
