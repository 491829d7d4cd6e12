"""Handles the worker's membership in its group: giving up partitions, taking them over, and committing offsets."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

from aiokafka import TopicPartition, errors

from statusflow.errors import StatusflowError
from statusflow.kafka import connection
from statusflow.kafka.offsets import Offsets, Stalled, retrying
from statusflow.kafka.topic_watch import TopicWatch
from statusflow.kafka.topics import Topics
from statusflow.worker.changelog.commit import Committer
from statusflow.worker.changelog.resolving import resumption
from statusflow.worker.expired import ExpiredRecords
from statusflow.worker.faust.hooks import App
from statusflow.worker.routing import Routing

_COMMIT_SECONDS = 10

log = logging.getLogger(__name__)


class Membership:
    """Implements `faust.hooks.Listener`."""

    def __init__(
        self,
        app: App,
        offsets: Offsets,
        committer: Committer,
        watch: TopicWatch,
        expired: ExpiredRecords,
        routing: Routing,
        on_recovery: Callable[[float], None],
    ) -> None:
        self.failure: asyncio.Future[BaseException] = asyncio.get_running_loop().create_future()
        self.partitions: set[TopicPartition] = set()
        self._app, self._flow, self._table, self._topics = app, app.flow, app.table, app.topic_names
        self._offsets, self._committer, self._on_recovery = offsets, committer, on_recovery
        self._watch, self._expired, self._routing = watch, expired, routing
        self._committed: dict[TopicPartition, int] = {}
        self._taking_over: asyncio.Task[None] | None = None
        self._assigned_at = 0.0
        self._committing = asyncio.Lock()
        self._takes_notes = True

    @asynccontextmanager
    async def guarded(self) -> AsyncIterator[None]:
        try:
            with connection.noticing_breaks():
                yield
        except Exception as error:
            # Rows in memory may now be ahead of the changelog, so nothing more may be done with them.
            self._flow.is_open = False
            if not self.failure.done():
                self.failure.set_result(error)
            await asyncio.Event().wait()

    async def revoked(self) -> None:
        if self._taking_over:
            self._taking_over.cancel()
        await self._flow.close()
        await self.commit()
        self.partitions, self._committed = set(), {}
        self._committer.handled.clear()
        self._committer.notes.clear()

    def assigned(self, partitions: set[TopicPartition]) -> None:
        self.partitions, self._assigned_at = partitions, time.monotonic()

    def saturated(self) -> set[TopicPartition]:
        return self._routing.saturated()

    def silent(self) -> list[TopicPartition]:
        return self._routing.silent()

    def recovered(self) -> None:
        if self._taking_over:
            self._taking_over.cancel()
        self._taking_over = asyncio.create_task(self._take_over())

    async def commit(self, *, even_if_unchanged: bool = False) -> bool:
        """Commits, and returns True if the group accepted it. That also proves that these partitions are still ours."""
        async with self._committing:
            positions, committed = dict(self._committer.handled), self._committed
            notes = dict(self._committer.notes) if self._takes_notes else {}
            if self.failure.done() or not positions or (positions == committed and not even_if_unchanged):
                return False
            try:
                async with asyncio.timeout(_COMMIT_SECONDS):
                    # A position from a topic that was since recreated would permanently skip the new topic's first
                    # records.
                    await self._watch.check(positions)
                    await self._app.commit_positions(positions, notes)
            except (errors.GroupAuthorizationFailedError, errors.TopicAuthorizationFailedError):
                raise
            except errors.OffsetMetadataTooLargeError:
                log.warning("Kafka's offset.metadata.max.bytes is too low to keep the clusters' clocks over a restart")
                self._takes_notes = False
                return False
            except (errors.KafkaError, errors.IllegalStateError, TimeoutError) as error:
                log.debug("A commit failed, which costs repeats at most: %r", error)
                return False
            committed.update(positions)
            return True

    async def _take_over(self) -> None:
        async with self.guarded():
            await retrying(self._finish_restoring)
            self._flow.is_open = True
            self._on_recovery(seconds := time.monotonic() - self._assigned_at)
            owned = list(self._table.owned)
            log.info("Ready: partitions %s, %d rows, recovered in %.1f s", owned, len(self._table), seconds)

    async def _finish_restoring(self) -> None:
        # Growing or deleting a topic rebalances the group, so a running worker gets here too.
        await self._watch.look()
        if self._watch.missing:
            raise Stalled(f"{self._watch.missing} is missing")
        noted = await self._offsets.commits()
        commits = {where: commit.offset for where, commit in noted.items()}
        self._routing.resume(self.partitions, {where: commit.metadata or "" for where, commit in noted.items()})
        replay_from = {n: commits.get(TopicPartition(self._topics.facts, n), 0) for n in self._table.owned}
        for number, owned in self._table.owned.items():
            await owned.finish_restoring(replay_from[number])
        await self._check_facts()
        # A table with rows has read before, even if the group's offsets are gone.
        self._expired.resume(commits or dict.fromkeys(self.partitions if len(self._table) else (), 0))
        async with self._flow.table_lock:
            for number, owned in self._table.owned.items():
                await self._committer.commit(resumption(owned.rows.statuses.values(), replay_from[number]))

    async def _check_facts(self) -> None:
        ends = await self._offsets.ends([TopicPartition(self._topics.facts, number) for number in self._table.owned])
        for where, end in ends.items():
            if any(row.offset >= end for row in self._table.owned[where.partition].rows.rows()):
                raise facts_lost(self._topics)


def facts_lost(topics: Topics) -> StatusflowError:
    """Makes the error for a replaced facts topic. Rows hold offsets, so new facts would be dropped as repeats."""
    return StatusflowError(
        f"{topics.changelog} holds rows that are ahead of {topics.facts}, which must have been deleted or truncated. "
        "Stop the workers and delete both topics, then feed or list everything again"
    )
