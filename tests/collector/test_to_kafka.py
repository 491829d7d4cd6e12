"""Which events of a batch the collector writes, also when the batch has to be delivered again."""

import asyncio
import json
from types import SimpleNamespace

import pytest

from statusflow.collector.kubernetes.inventory.announced import Inventory
from statusflow.collector.to_kafka import Collector
from statusflow.engine.route.intake import Rules
from statusflow.errors import BrokerError
from statusflow.ingest.envelopes.decode import decode
from statusflow.ingest.events import Heartbeat
from statusflow.ingest.fields.rule_fields import RuleText
from statusflow.kafka.feeding import Feeder
from tests.support.objects import START, deployment


class FailingSender:
    """Stores every write, but does not acknowledge the one with this number."""

    def __init__(self, failing):
        self.events, self.stubs, self._writes_left = [], {}, failing

    async def deliver(self, outgoing):
        for (topic, _), records in outgoing.records.items():
            if topic == "events":
                self.events += [json.loads(value)["type"] for _, value, _ in records]
            else:
                self.stubs.update((key, value) for key, value, _ in records)
        self._writes_left -= 1
        if not self._writes_left:
            raise BrokerError("not acknowledged")


@pytest.mark.parametrize("failing", [1, 2, 3, 4], ids=["stubs", "events", "tombstones", "heartbeats"])
def test_an_object_that_left_the_selector_and_came_back_survives_a_failed_write(failing):
    inventory, sender = Inventory(), FailingSender(failing)
    events = [decode(json.dumps(deployment(type=type, at=0)).encode())[0] for type in ("DELETED", "ADDED")]
    collector = Collector(SimpleNamespace(prefix="test"), source=None)
    collector._batch = [inventory.note("default", "team=a", event) for event in events]
    collector._beats = [Heartbeat(cluster="default", time=START)]

    def deliver():
        topic = SimpleNamespace(partitions=1, max_bytes=2**20)
        asyncio.run(collector._deliver(Feeder(sender, "events", topic, Rules())))

    with pytest.raises(BrokerError):
        deliver()
    deliver()

    assert sender.events[-3:] == ["DELETED", "ADDED", "BOOKMARK"]
    assert list(sender.stubs.values()) == [collector._batch[-1].stub]


@pytest.mark.parametrize(("has_rule", "sent"), [(False, ["ADDED"]), (True, ["ADDED", "MODIFIED"])])
def test_an_unchanged_version_is_sent_only_if_a_rule_of_the_user_judges_its_kind(has_rule, sent):
    inventory, sender = Inventory(), FailingSender(0)
    rules = Rules(text_for=lambda _: RuleText("status.ready", is_complete=True) if has_rule else None)
    events = [decode(json.dumps(deployment(type=type, at=0)).encode())[0] for type in ("ADDED", "MODIFIED")]
    collector = Collector(SimpleNamespace(prefix="test"), source=None)
    collector._batch = [inventory.note("default", "", event) for event in events]

    asyncio.run(collector._deliver(Feeder(sender, "events", SimpleNamespace(partitions=1, max_bytes=2**20), rules)))

    assert sender.events == sent
