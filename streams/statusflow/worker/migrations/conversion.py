"""The one routine that takes the table from one generation to the next.

1. Wait until the workers have left the group.
2. Seal the source, so that none can return, and note in a marker where its topics end.
3. Read it up to there. Send what its outboxes hold, and apply the facts that its rows lack.
4. Write the rows to the new topics, and mark them ready.

Steps 3 and 4 depend only on the seal and on what earlier attempts have announced. So whoever is killed halfway starts
them again, and several processes may take them at once: all that they send is the same.

An upgrade from release 0.2 stores its first marker only after step 1, because that release stops at the sight of it.
"""

import asyncio
import gc
import logging
import time
from collections.abc import AsyncIterator, Container, Iterable
from contextlib import AsyncExitStack

import msgspec
from aiokafka import ConsumerRecord, TopicPartition

from statusflow.engine.evaluate.evaluator import Evaluator
from statusflow.engine.partition import Partition
from statusflow.engine.route.router import origin_of
from statusflow.engine.state import formats, keys
from statusflow.engine.state.rows import Checkpoint, ShardRow, StatusRow
from statusflow.kafka import sending, topics
from statusflow.kafka.batches import PartitionBatch
from statusflow.kafka.follower import Follower
from statusflow.kafka.offsets import Offsets, attempt
from statusflow.kafka.sending import Outgoing, Sender
from statusflow.kafka.topics import TopicError
from statusflow.settings import Settings
from statusflow.worker.changelog import contents, generations
from statusflow.worker.changelog.commit import Committer
from statusflow.worker.changelog.generations import Generation, Marker, Seal, Stage
from statusflow.worker.changelog.recovery import Recovery
from statusflow.worker.changelog.resolving import Resolving, resumption
from statusflow.worker.changelog.turn import Turn
from statusflow.worker.migrations import any_format, format1
from statusflow.worker.migrations.announced import Announced
from statusflow.worker.migrations.from_format1 import FromFormat1
from statusflow.worker.migrations.rebasing import rebased, shard_of_row

_ROWS_PER_TURN = 2000
_SEAL_KEY = b"sealed"
_CLOCK_SKEW = 60
"""How many seconds the clock of one converting process may be behind that of the one which sealed."""

log = logging.getLogger(__name__)


async def make_ready(settings: Settings, evaluator: Evaluator, generation: Generation) -> Generation:
    """Finishes the conversion that the table's marker asks for, if it does."""
    while generation.marker.stage is not Stage.READY:
        _check_source(settings, generation.marker, await topics.existing(settings))
        async with AsyncExitStack() as stack:
            offsets = await stack.enter_async_context(Offsets.connect(settings))
            sender = await stack.enter_async_context(sending.sender(settings, generation.max_batch_bytes))
            if generation.outdated:
                marker = await _begin_upgrade(settings, offsets, generation.outdated, generation.marker)
            elif seal := generation.marker.seal:
                reader = await stack.enter_async_context(Follower.open(settings))
                committer = Committer(generation.layout, sender.deliver)
                conversion = Conversion(settings.prefix, evaluator, generation.marker, seal, reader, committer)
                announced = await conversion.read_announced()
                # If another process has finished, the changes just read may come from its new workers.
                if await generations.latest(settings) in (None, generation.marker):
                    await conversion.run(announced)
                ready = msgspec.structs.replace(generation.marker, stage=Stage.READY)
                marker = await generations.propose(settings, ready)
                log.info("%s", generations.no_longer_used(ready.source_topics(settings.prefix)))
            else:
                marker = await _seal(settings, generation.marker, offsets, sender)
        generation = await generations.with_topics(settings, marker)
    return generation


async def wait_for_workers_to_leave(settings: Settings, offsets: Offsets, marker: Marker) -> Marker:
    """Waits until the group is empty, and gives the latest marker.

    A newer marker also ends the wait, because the members of the group are then the new workers.
    """
    told = members = -1

    async def look() -> None:
        nonlocal marker, members
        members = await offsets.members()
        marker = await generations.latest(settings) or marker

    waiting_for = marker
    while not await attempt(look) or (members and marker == waiting_for):
        if members != told:
            told = members
            log.info(
                "Waiting until the workers of the present table have stopped: %d in the group. "
                "One that was killed stays there until its session times out",
                members,
            )
        await asyncio.sleep(1)
    return marker


def _check_source(settings: Settings, marker: Marker, existing: Container[str]) -> None:
    source, seal = marker.source_topics(settings.prefix), marker.seal
    if seal:
        ends = {source.changelog: seal.changelog_ends, source.facts: seal.facts_ends}
        lost = [name for name in ends if ends[name] and name not in existing]
    else:
        lost = [] if any(name in existing for name in source.of_table) else [source.changelog]
    if lost:
        raise TopicError(
            f"{lost[0]} was deleted before its conversion had finished, so the table is lost. To start again, "
            f"delete {source.generations} and all facts and changelog topics, then feed or list everything again"
        )


async def _begin_upgrade(settings: Settings, offsets: Offsets, outdated: Marker, request: Marker) -> Marker:
    """Until this stores a marker, the earlier release's workers can restart, and the upgrade can be called off."""
    if (newer := await wait_for_workers_to_leave(settings, offsets, outdated)) != outdated:
        return newer
    # An unfinished generation may hold some rows of the earlier format, so it cannot be finished in today's.
    return await generations.propose(settings, request if outdated.stage is Stage.READY else outdated.as_abandoned())


async def _seal(settings: Settings, marker: Marker, offsets: Offsets, sender: Sender) -> Marker:
    if (newer := await wait_for_workers_to_leave(settings, offsets, marker)) != marker:
        return newer
    source, existing = marker.source_topics(settings.prefix), await topics.existing(settings)
    facts, changelog = ([TopicPartition(name, n) for n in range(existing.get(name, 0))] for name in source.of_table)
    seals = Outgoing()
    for where in changelog:
        seals.add(where.topic, where.partition, _SEAL_KEY, formats.SEAL)
    await sender.deliver(seals)
    # A worker may have joined just now. It stops when it meets the seal.
    if (newer := await wait_for_workers_to_leave(settings, offsets, marker)) != marker:
        return newer

    now, commits = time.time(), await offsets.committed()
    seal = Seal(
        time=now,
        changelog_ends={where.partition: end for where, end in (await offsets.ends(changelog)).items()},
        facts_ends={where.partition: end for where, end in (await offsets.ends(facts)).items()},
        facts_commits={where.partition: commits[where] for where in facts if where in commits},
        input_offsets={origin_of(*where): offset for where, offset in commits.items() if where not in facts},
    )
    return await generations.propose(settings, msgspec.structs.replace(marker, stage=Stage.SEALED, seal=seal))


class Conversion:
    """Reads the sealed table, and writes its rows to the new topics. The caller then marks them ready."""

    def __init__(
        self,
        prefix: str,
        evaluator: Evaluator,
        marker: Marker,
        seal: Seal,
        reader: Follower,
        committer: Committer,
    ) -> None:
        self._evaluator, self._seal, self._reader, self._committer = evaluator, seal, reader, committer
        self._source = marker.source_topics(prefix)
        self._checkpoint = Checkpoint(-1, seal.time, seal.input_offsets)
        self._announced = Announced()
        self._roots = 0

    async def run(self, announced: Announced) -> None:
        self._announced = announced
        layout, seal = self._committer.layout, self._seal
        log.info(
            "Converting %s into %s, with %d partitions",
            self._source.changelog,
            layout.topics.changelog,
            layout.partitions,
        )
        numbers = sorted({*seal.changelog_ends, *seal.facts_ends})
        if self._source.generation == 1:
            await self._from_format1(numbers)
        else:
            for number in numbers:
                await self._from_numbered(number)
                gc.collect()  # frees the partition, which has reference cycles
        # The checkpoint is written last, so it shows that the table is complete even if the markers are lost.
        await self._committer.commit(
            Turn(status_rows=[(number, self._checkpoint) for number in range(layout.partitions)])
        )
        log.info("Converted %d roots", self._roots)

    async def read_announced(self) -> Announced:
        """Reads what earlier attempts have told subscribers."""
        layout, announced = self._committer.layout, Announced()
        changes = [TopicPartition(layout.topics.changes, number) for number in range(layout.changes)]
        firsts = await self._reader.first_since(changes, self._seal.time - _CLOCK_SKEW)
        ends = await self._reader.ends(changes)
        async for records in self._reader.read_ranges({at: (first.offset, ends[at]) for at, first in firsts.items()}):
            announced.read(record.value for record in records if record.value)
        return announced

    async def _from_numbered(self, number: int) -> None:
        """Recovers and replays one partition as a worker does, but writes its rows only once, to the new topics."""
        committed = self._seal.facts_commits.get(number, 0)
        recovery = await self._recover(number, Recovery(contents.row_offset))
        partition = Partition(self._evaluator, recovery.rows(committed, any_format.decode_row))
        await self._publish(resumption(partition.statuses.values(), committed))
        resolving = Resolving(lambda _: partition, self._publish, decode=any_format.decode_fact)
        end = self._seal.facts_ends.get(number, 0)
        async for records in self._read(self._source.facts, number, committed, end):
            await resolving.handle([PartitionBatch(TopicPartition(self._source.facts, number), records, end)])

        if not self._seal.input_offsets and partition.checkpoint.input_offsets:  # the group's offsets are lost
            self._checkpoint = Checkpoint(-1, partition.checkpoint.time, partition.checkpoint.input_offsets)
        end = max(end, *(row.offset + 1 for row in partition.rows()), 0)
        rows = rebased(partition.rows(), end)
        await self._write(row for row in rows if number == 0 or not keys.is_in_every_partition(shard_of_row(row)))

    async def _from_format1(self, numbers: list[int]) -> None:
        old = FromFormat1(self._evaluator, self._committer.layout, self._seal.input_offsets)
        for number in numbers:
            recovery = await self._recover(number, Recovery(format1.row_offset))
            committed = self._seal.facts_commits.get(number, 0)
            # Even if the commit is lost, facts long before the newest row's were applied. Their rows may have expired.
            start = max(committed, max(map(recovery.offset_of, recovery.found), default=0) - format1.FACTS_PER_WRITE)
            facts = [
                (record.key.decode(), record.offset, record.value or b"")
                async for records in self._read(self._source.facts, number, start, self._seal.facts_ends.get(number, 0))
                for record in records
            ]
            rows = {key: stored for key, stored in recovery.found.items() if isinstance(stored, bytes)}
            # In a thread, so that probes are answered meanwhile.
            await self._publish(await asyncio.to_thread(old.take, rows, facts, committed))
        await self._publish(await asyncio.to_thread(old.finish))
        for number in range(self._committer.layout.partitions):
            await self._write(await asyncio.to_thread(old.rows, number))

    async def _recover(self, number: int, recovery: Recovery) -> Recovery:
        async for records in self._read(self._source.changelog, number, 0, self._seal.changelog_ends.get(number, 0)):
            recovery.read((record for record in records if record.key != _SEAL_KEY), {})
        return recovery

    def _read(self, topic: str, number: int, start: int, end: int) -> AsyncIterator[list[ConsumerRecord]]:
        return self._reader.read_ranges({TopicPartition(topic, number): (start, end)})

    async def _publish(self, turn: Turn) -> None:
        await self._committer.commit(turn.outputs_alone())

    async def _write(self, rows: Iterable[ShardRow]) -> None:
        turn = Turn()
        for count, row in enumerate(rows, 1):
            if isinstance(row, StatusRow):
                self._roots += 1
                if self._announced.catch_up(row):
                    turn.records.append(row)
            for number in self._committer.layout.partitions_of(shard_of_row(row)):
                turn.add_row(number, row)
            if count % _ROWS_PER_TURN == 0:
                await self._committer.commit(turn)
                turn = Turn()
        await self._committer.commit(turn)
