"""The route agent's work: decode, route, deliver. After a crash it repeats itself, and `step` drops the repeats."""

import asyncio
import logging
import time
import zlib
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field

from aiokafka import ConsumerRecord

from statusflow.engine.intake import Intake, Rules
from statusflow.engine.outputs import encode_json
from statusflow.engine.routing import Receipt
from statusflow.envelopes.decode import MAX_CLUSTER_LENGTH, decode
from statusflow.envelopes.events import Decoded, Rejected, Skipped, WatchEvent
from statusflow.kafka.sending import Parcel
from statusflow.model.times import format_time
from statusflow.monitoring.worker import WorkerMetrics
from statusflow.settings import Settings
from statusflow.worker.batches import Batch
from statusflow.worker.delivery import Delivery

_LOG_APPEND_TIME = 1
_RECORDS_PER_TURN = 500

log = logging.getLogger(__name__)


@dataclass
class _Routed:
    parcel: Parcel = field(default_factory=Parcel)
    outcomes: Counter[str] = field(default_factory=Counter)
    rejections: Counter[str] = field(default_factory=Counter)
    heard: dict[str, float] = field(default_factory=dict)


class Routing:
    def __init__(self, settings: Settings, rules: Rules, delivery: Delivery, metrics: WorkerMetrics) -> None:
        self._intake = Intake(settings.policy(), rules)
        self._blocks = rules.blocks
        self._settings = settings
        self._delivery = delivery
        self._metrics = metrics

    async def handle(self, batches: list[Batch]) -> None:
        routed = _Routed()
        for batch in batches:
            for start in range(0, len(batch.records), _RECORDS_PER_TURN):
                records = batch.records[start : start + _RECORDS_PER_TURN]
                if self._blocks:
                    await asyncio.to_thread(self._route, records, routed)
                else:
                    self._route(records, routed)
                    if len(records) > 100:
                        await asyncio.sleep(0)  # a backlog must not keep scrapes and probes waiting
        await self._delivery.send(routed.parcel)
        self._metrics.routed(routed.outcomes, routed.rejections, routed.heard)
        if routed.rejections:
            log.warning("Rejected input, see %s: %s", self._delivery.topics.dead_letters, dict(routed.rejections))

    def _route(self, records: list[ConsumerRecord], routed: _Routed) -> None:
        """`records` are of one partition."""
        topic, partition, now = records[0].topic, records[0].partition, time.time()
        origin = zlib.crc32(f"{topic}/{partition}".encode())
        default_cluster = self._settings.inputs.get(topic) or self._settings.cluster

        for record in records:
            received = record.timestamp / 1000
            if record.timestamp_type != _LOG_APPEND_TIME and not 0 < received <= now:
                received = now  # the producer's clock, which may be anything
            headers = {name.lower(): (value or b"").decode(errors="replace") for name, value in record.headers}
            receipt = Receipt(headers.get("cluster") or default_cluster, received, origin, record.offset)

            for item in _decoded(record.value, headers):
                taken = self._intake.take(item, receipt)
                if isinstance(taken, list):
                    routed.outcomes["routed"] += 1
                    for key, fact in taken:
                        self._delivery.add_fact(routed.parcel, key, fact)
                elif isinstance(taken, Rejected):
                    routed.outcomes["rejected"] += 1
                    routed.rejections[taken.reason] += 1
                    self._delivery.add_dead_letter(routed.parcel, _dead_letter(record, received, taken))
                else:
                    routed.outcomes["skipped"] += 1
                if isinstance(item, WatchEvent):
                    cluster = item.cluster or receipt.cluster
                    routed.heard[cluster] = max(received, routed.heard.get(cluster, 0))


def _decoded(value: bytes | None, headers: Mapping[str, str]) -> list[Decoded]:
    if value is None:
        return [Skipped("tombstone")]
    if len(headers.get("cluster", "")) > MAX_CLUSTER_LENGTH:
        return [Rejected("InvalidField", f"the header `cluster` is longer than {MAX_CLUSTER_LENGTH} characters")]
    return decode(value, headers)


def _dead_letter(record: ConsumerRecord, received: float, rejected: Rejected) -> bytes:
    place = {"topic": record.topic, "partition": record.partition, "offset": record.offset}
    return encode_json({**place, "time": format_time(received), "reason": rejected.reason, "message": rejected.message})
