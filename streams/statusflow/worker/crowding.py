"""Drops some of the objects of a shard that holds too many.

Only the partition's owner can choose those objects, but it changes no row here. It sends its choice through the facts
topic as a tick, so that a successor repeats the same choice after a crash.
"""

from collections.abc import Sequence

from aiokafka import TopicPartition

from statusflow._util import wall_clock
from statusflow.engine.partition import Partition
from statusflow.engine.route.router import origin_of
from statusflow.engine.state.facts import Tick
from statusflow.kafka.offsets import Offsets
from statusflow.worker.changelog.commit import Committer
from statusflow.worker.changelog.turn import Turn
from statusflow.worker.faust.hooks import App


async def relieve(app: App, inputs: Sequence[TopicPartition], offsets: Offsets, committer: Committer) -> None:
    if not _crowded(app):
        return
    now, ends = wall_clock.now(), await offsets.passed(inputs)
    routed = {origin_of(*where): end for where, end in ends.items()}
    ticks = {number: Tick(now, routed, rows.cutoffs()) for number, rows in _crowded(app).items()}
    await committer.commit(Turn(ticks=ticks))


def _crowded(app: App) -> dict[int, Partition]:
    owned = app.table.owned if app.flow.is_open else {}
    return {number: found.rows for number, found in owned.items() if found.rows.is_crowded}
