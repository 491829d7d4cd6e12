"""Gives the table another number of partitions."""

import itertools
import logging

import msgspec

from statusflow.engine.evaluate.evaluator import Evaluator
from statusflow.kafka import topics
from statusflow.kafka.offsets import Offsets
from statusflow.kafka.topics import TopicError, Topics
from statusflow.settings import Settings
from statusflow.worker.changelog import generations
from statusflow.worker.changelog.generations import Generation, Marker, Stage
from statusflow.worker.migrations.conversion import make_ready, wait_for_workers_to_leave

log = logging.getLogger(__name__)


async def repartition(settings: Settings, judge: Evaluator, partitions: int) -> tuple[Generation, bool]:
    """The table, and whether anything was to be done. It first finishes a conversion that was cut short."""
    existing, names = await topics.existing(settings), Topics(settings.prefix)
    if not any(name in existing for name in (names.generations, *names.of_table, *Topics(settings.prefix, 1).of_table)):
        raise TopicError(f"there is no table under the prefix {settings.prefix}. Check --prefix")

    found = await generations.find(settings)
    if found.marker.stage is Stage.REQUESTED and found.marker.source == 1:
        log.warning("This table is of release 0.1. It is upgraded first, and workers of 0.1 cannot use it afterwards")
    generation = await make_ready(settings, judge, found)
    while set(generation.partition_counts.values()) | {generation.marker.partitions} != {partitions}:
        request = await _request(settings, generation.marker, partitions)
        # Before the workers are waited for, so that a refusal to create topics costs no downtime.
        await generations.with_topics(settings, request)
        async with Offsets.connect(settings) as offsets:
            marker = await wait_for_workers_to_leave(settings, offsets, generation.marker)
        if marker == generation.marker:
            marker = await generations.propose(settings, request)
        generation = await make_ready(settings, judge, await generations.with_topics(settings, marker))
    return generation, generation is not found


async def _request(settings: Settings, present: Marker, partitions: int) -> Marker:
    """An earlier call that was broken off may have left topics of another size. Those are passed over."""
    existing = await topics.existing(settings)
    number = next(
        number
        for number in itertools.count(present.generation + 1)
        if all(existing.get(name, partitions) == partitions for name in Topics(settings.prefix, number).of_table)
    )
    return msgspec.structs.replace(
        present,
        generation=number,
        stage=Stage.REQUESTED,
        partitions=partitions,
        source=present.generation,
        seal=None,
    )
