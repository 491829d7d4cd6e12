"""The worker's part in its group: giving partitions up, taking them over, and committing how far it has come."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager

from aiokafka import TopicPartition, errors

from statusflow.errors import StatusflowError
from statusflow.kafka.topics import Topics
from statusflow.worker.batches import Gate
from statusflow.worker.offsets import Offsets, retrying
from statusflow.worker.tables import Rows

_COMMIT_SECONDS = 10

log = logging.getLogger(__name__)


class Membership:
    """Implements `faust_hooks.Listener`."""

    def __init__(
        self, topics: Topics, gate: Gate, rows: Rows, offsets: Offsets, on_recovery: Callable[[float], None]
    ) -> None:
        self.failure: asyncio.Future[BaseException] = asyncio.get_running_loop().create_future()
        self.partitions: set[TopicPartition] = set()
        self.committed: dict[TopicPartition, int] = {}
        self.send_commit: Callable[[Mapping[TopicPartition, int]], Awaitable[None]]
        """Set once the app exists."""
        self._topics, self._gate, self._rows, self._offsets, self._on_recovery = (
            topics,
            gate,
            rows,
            offsets,
            on_recovery,
        )
        self._taking_over: asyncio.Task[None] | None = None
        self._assigned_at = 0.0
        self._committing = asyncio.Lock()

    @asynccontextmanager
    async def guarded(self) -> AsyncIterator[None]:
        try:
            yield
        except (Exception, asyncio.CancelledError) as error:
            # aiokafka lets the cancellation of its own futures escape. Only one meant for this task is no fault.
            if isinstance(error, asyncio.CancelledError) and (task := asyncio.current_task()) and task.cancelling():
                raise
            # Rows in memory may now be ahead of the changelog, so nothing more may be done with them.
            self._gate.is_open = False
            if not self.failure.done():
                self.failure.set_result(error)
            await asyncio.Event().wait()

    async def revoked(self) -> None:
        if self._taking_over:
            self._taking_over.cancel()
        await self._gate.close()
        await self.commit()
        self.partitions, self.committed = set(), {}
        self._gate.handled.clear()

    def assigned(self, partitions: set[TopicPartition]) -> None:
        self.partitions, self._assigned_at = partitions, time.monotonic()

    def recovered(self) -> None:
        if self._taking_over:
            self._taking_over.cancel()
        self._taking_over = asyncio.create_task(self._take_over())

    async def commit(self, *, even_if_unchanged: bool = False) -> bool:
        """True if the group accepted it, which also proves that these partitions are still ours."""
        async with self._committing:
            positions, committed = dict(self._gate.handled), self.committed
            if self.failure.done() or not positions or (positions == committed and not even_if_unchanged):
                return False
            try:
                await asyncio.wait_for(self.send_commit(positions), _COMMIT_SECONDS)
            except (errors.GroupAuthorizationFailedError, errors.TopicAuthorizationFailedError):
                raise
            except (errors.KafkaError, errors.IllegalStateError, TimeoutError) as error:
                log.debug("A commit failed, which costs repeats at most: %r", error)
                return False
            committed.update(positions)
            return True

    async def _take_over(self) -> None:
        async with self.guarded():
            await retrying(self._finish_restoring)
            self._gate.is_open = True
            self._on_recovery(seconds := time.monotonic() - self._assigned_at)
            log.info(
                "Ready: partitions %s, %d rows, recovered in %.1f s", list(self._rows.shards), len(self._rows), seconds
            )

    async def _finish_restoring(self) -> None:
        streams = [where for where in self.partitions if where.topic != self._topics.changelog]
        commits = await self._offsets.committed(streams)
        for number, shard in self._rows.shards.items():
            await shard.finish_restoring(commits.get(TopicPartition(self._topics.facts, number), 0))
        await self._check_topics(streams, commits)

    async def _check_topics(self, streams: list[TopicPartition], commits: dict[TopicPartition, int]) -> None:
        """Two accidents that would otherwise lose changes without a word."""
        ends, beginnings = await self._offsets.ends(streams), await self._offsets.beginnings(streams)
        for number, shard in self._rows.shards.items():
            if any(row.offset >= ends[TopicPartition(self._topics.facts, number)] for row in shard.rows.values()):
                raise StatusflowError(
                    f"{self._topics.changelog} holds rows that are ahead of {self._topics.facts}, which must have been "
                    "deleted or truncated. Stop the workers and delete both topics, then feed or list everything again"
                )
        for where, committed in commits.items():
            if committed < beginnings[where]:
                gone = beginnings[where] - committed
                log.error("%s[%d]: %d records expired unread. Feed or list everything again", *where, gone)
