"""The counts follow what the engine changes in a record, with or without an event, and a recovery finds the same."""

import asyncio

from statusflow.engine.evaluate.effects import Effects
from statusflow.engine.state import formats
from statusflow.kafka.batches import PartitionBatch
from statusflow.metrics.labels import Labeller
from statusflow.model.wire import encode_json
from statusflow.worker.partitions import OwnedPartition
from tests.support.objects import START, deployment, event, owned_by, pod
from tests.support.stages import EVALUATOR, route
from tests.worker.changelog.twin import FACTS, TOPICS, MemoryLog, Worker

MODEL = ("serving.kserve.io/v1alpha1", "LLMInferenceService", "chat")


class Counted:
    def __init__(self):
        self._running, self._log = OwnedPartition(EVALUATOR, Labeller()), MemoryLog()

    def after(self, *events):
        """The counts of a worker that saw all the events, then those of one that took over from it."""
        for shard, fact in (found for one in events for found in route(encode_json(one), received=START)):
            self._log.append(TOPICS.facts, shard.encode(), fact)
            self._running.rows.apply(
                formats.decode_fact(fact), len(self._log.topics[TOPICS.facts]), effects := Effects()
            )
            self._running.count(effects)
        Worker(self._log, EVALUATOR).drain()
        heir, changelog = OwnedPartition(EVALUATOR, Labeller()), self._log.topics[TOPICS.changelog]
        heir.restore(PartitionBatch(FACTS, changelog, len(changelog)))
        asyncio.run(heir.finish_restoring(self._log.committed))
        return self._running.counts, heir.counts


def kinds(counter):
    return sorted(key[2] for key in counter.elements())


def test_a_root_stops_being_a_top_once_its_owner_is_seen():
    counted = Counted()
    for counts in counted.after(deployment("chat-kserve", ownerReferences=owned_by(*MODEL))):
        assert (kinds(counts.tops.live), kinds(counts.live - counts.tops.live)) == (["Deployment"], [])
    for counts in counted.after(event(*MODEL)):
        assert kinds(counts.tops.live) == ["LLMInferenceService"]
        assert kinds(counts.live) == ["Deployment", "LLMInferenceService"]


def test_a_degraded_top_is_unavailable_only_while_nothing_of_it_is_ready():
    counted = Counted()
    counted.after(pod(), deployment(), pod("web-2", waiting="ErrImagePull"))
    for counts in counted.after(pod(type="DELETED"), deployment(available=0)):
        assert kinds(counts.tops.unavailable) == ["Deployment"]
    for counts in counted.after(pod("web-3"), deployment()):
        assert (kinds(counts.tops.unavailable), kinds(counts.tops.causes)) == ([], ["Deployment"])
