"""Puts one cluster's evidence into the backlog, unless it equals what was last sent."""

from statusflow._util import wall_clock
from statusflow.collector.kubernetes.inventory.announced import Inventory, Observation
from statusflow.collector.kubernetes.watch.backlog import Backlog
from statusflow.ingest.events import WatchEvent
from statusflow.kinds.children.evidence import About, Evidence, Topic, as_event


def about(event: WatchEvent) -> About:
    metadata = event.metadata
    return About(event.api_version, event.group_kind[1], metadata.namespace, metadata.name, metadata.uid)


class EvidenceSender:
    def __init__(self, cluster: str, inventory: Inventory, backlog: Backlog) -> None:
        self.count = 0
        self._cluster, self._inventory, self._backlog = cluster, inventory, backlog
        self._last: dict[str, dict[tuple[str, str], Evidence]] = {}
        """The evidence that was last sent, by the uid of its object and then by its topic and container."""

    def is_sent(self, subject: About) -> bool:
        """Tells whether the object itself was sent and is not deleted. The selector holds some objects back."""
        return self._inventory.get(self._cluster, subject.group_kind, subject.uid) is not None

    async def room(self) -> None:
        await self._backlog.room()

    def send(self, subject: About, evidence: Evidence) -> None:
        key = evidence.topic, evidence.container
        if self._last.get(subject.uid, {}).get(key) != evidence:
            if self.is_sent(subject):  # a Pod may be deleted while its log is read
                self._last.setdefault(subject.uid, {})[key] = evidence
            self._put(subject, evidence)

    def take_back(self, subject: About, topic: Topic) -> None:
        if self._last.get(subject.uid, {}).pop((topic, ""), None):
            self._put(subject, Evidence(topic=topic))

    def forget(self, uid: str) -> None:
        self._last.pop(uid, None)

    def _put(self, subject: About, evidence: Evidence) -> None:
        event = as_event(subject, evidence.clipped())
        event.cluster, event.time = self._cluster, round(wall_clock.now(), 3)
        self._backlog.put(Observation(event, b"", None))
        self.count += 1
