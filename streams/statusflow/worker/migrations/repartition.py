"""Gives the table another number of partitions."""

import logging

from statusflow.engine.evaluate.evaluator import Evaluator
from statusflow.kafka import topics
from statusflow.kafka.offsets import Offsets
from statusflow.kafka.topics import TopicError, Topics
from statusflow.settings import Settings
from statusflow.worker.changelog import generations
from statusflow.worker.changelog.generations import Generation, Stage
from statusflow.worker.migrations.conversion import make_ready, wait_for_workers_to_leave

log = logging.getLogger(__name__)


async def repartition(settings: Settings, evaluator: Evaluator, partitions: int) -> tuple[Generation, bool]:
    """Returns the table, and whether anything had to be done. It first finishes a conversion that was cut short."""
    existing, unnumbered = await topics.existing(settings), Topics(settings.prefix, 1)
    if not (
        generations.numbers(settings, existing) or existing.keys() & {unnumbered.generations, *unnumbered.of_table}
    ):
        raise TopicError(f"there is no table under the prefix {settings.prefix}. Check --prefix")

    found = await generations.find(settings)
    if found.outdated or (found.marker.stage is Stage.REQUESTED and found.marker.source == 1):
        log.warning("This table is of an earlier release. It is upgraded first, and that release cannot use it again")
    generation = await make_ready(settings, evaluator, found)
    while set(generation.partition_counts.values()) | {generation.marker.partitions} != {partitions}:
        request = await generations.request_after(settings, generation.marker, partitions)
        # The topics are created while the workers still run, so that a refusal causes no downtime.
        await generations.with_topics(settings, request)
        async with Offsets.connect(settings) as offsets:
            marker = await wait_for_workers_to_leave(settings, offsets, generation.marker)
        if marker == generation.marker:
            marker = await generations.propose(settings, request)
        generation = await make_ready(settings, evaluator, await generations.with_topics(settings, marker))
    return generation, generation is not found
