"""Where the ledgers' rows are kept: a compacted topic, or a SQLite file. Either lets one process work at a time."""

import asyncio
import logging
import sqlite3
from collections.abc import Awaitable, Callable, Coroutine, Iterable, Mapping
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from aiokafka import ConsumerRebalanceListener, TopicPartition

from statusflow._util import retries
from statusflow._util.tasks import together
from statusflow.errors import BrokerError, StatusflowError
from statusflow.kafka import connection, reading, sending, topics
from statusflow.kafka.offsets import Offsets, retrying
from statusflow.kafka.sending import Outgoing
from statusflow.kafka.topic_watch import LOOK_SECONDS, TopicWatch
from statusflow.settings import Settings

Write = Callable[[Mapping[str, bytes | None]], Awaitable[None]]
"""None removes a row. After a crash, the rows that are there are a first part of those given."""
Work = Callable[[dict[str, bytes], Write], Coroutine[Any, Any, None]]

log = logging.getLogger(__name__)


async def in_file(path: Path, work: Work) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch(0o600)
        with closing(sqlite3.connect(path, timeout=0)) as database:
            # The first write takes the lock, and nothing but the end of this process gives it back.
            database.executescript(
                "PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE;"
                "CREATE TABLE IF NOT EXISTS told (key TEXT PRIMARY KEY, value BLOB NOT NULL); COMMIT"
            )

            async def write(rows: Mapping[str, bytes | None]) -> None:
                with database:
                    database.executemany("DELETE FROM told WHERE key = ?", [(key,) for key in rows])
                    database.executemany("INSERT INTO told VALUES (?, ?)", [row for row in rows.items() if row[1]])

            log.info("What was told is kept in %s", path)
            await work(dict(database.execute("SELECT key, value FROM told")), write)
    except sqlite3.Error as error:
        is_locked = error.sqlite_errorcode == sqlite3.SQLITE_BUSY
        raise StatusflowError(
            f"{path}: {'another process is using it' if is_locked else error}. Check --state"
        ) from None
    except OSError as error:
        raise StatusflowError(f"{path}: {error.strerror}. Name a file that may be written with --state") from None


async def in_kafka(settings: Settings, work: Work) -> None:
    """The member of the group that holds the topic's first partition works, and any other stands by."""
    topic = topics.Topics(settings.prefix).notify
    await topics.ensure(settings, topic)  # at the start, a broker that is away is a mistake
    await retries.until_done(
        lambda: _take_part(settings, topic, work),
        outlast=lambda error: isinstance(error, BrokerError) and not connection.is_refusal(error.__cause__),
        tell=lambda error: log.warning("%s. Trying again", error),
    )


async def _take_part(settings: Settings, topic: str, work: Work) -> None:
    """Until the topic is deleted or replaced: a write to none would wait for ever, and a new one lacks the rows."""
    found = (await topics.ensure(settings, topic))[topic]
    turn = _Turn(TopicPartition(topic, 0), lambda: _lead(settings, topic, found.max_bytes, work))
    session_ms = int(settings.session_timeout * 1000)
    options = {"group_id": topic, "session_timeout_ms": session_ms, "heartbeat_interval_ms": session_ms // 10}
    options["metadata_max_age_ms"] = LOOK_SECONDS * 1000  # a group that saw no topic rejoins only once it sees one
    async with Offsets.connect(settings) as offsets, connection.consumer(settings, **options) as member:
        watch = TopicWatch(offsets, {topic: found.partitions}, read=[topic])
        await retrying(watch.look)
        member.subscribe([topic], listener=turn)

        async def stay_in_the_group() -> None:
            while True:
                await member.getmany(timeout_ms=1000)

        try:
            await together(stay_in_the_group(), turn.until_failure(), watch.keep_looking())
        finally:
            await turn.end()


async def _lead(settings: Settings, topic: str, limit: int, work: Work) -> None:
    latest = await reading.latest_values(settings, topic)
    async with sending.sender(settings, limit, patience=None) as sender:

        async def write(rows: Mapping[str, bytes | None]) -> None:
            outgoing = Outgoing()
            for key, value in rows.items():
                outgoing.add(topic, 0, key.encode(), value)
            await sender.deliver(outgoing)

        await work({key.decode(errors="replace"): value for key, value in latest.items()}, write)


class _Turn(ConsumerRebalanceListener):  # type: ignore[misc]
    """The group waits for `on_partitions_revoked`, so one process has stopped before the next begins."""

    def __init__(self, token: TopicPartition, lead: Callable[[], Coroutine[Any, Any, None]]) -> None:
        self._token, self._lead = token, lead
        self._leading: asyncio.Task[None] | None = None
        self._failure: asyncio.Future[None] = asyncio.get_running_loop().create_future()

    async def until_failure(self) -> None:
        await self._failure

    async def on_partitions_assigned(self, assigned: Iterable[TopicPartition]) -> None:
        if self._token in assigned:
            self._leading = asyncio.ensure_future(self._lead())
            self._leading.add_done_callback(self._ended)
        else:
            log.info("Standing by: another notify is at work, or %s is missing", self._token.topic)

    async def on_partitions_revoked(self, revoked: Iterable[TopicPartition]) -> None:
        await self.end()

    async def end(self) -> None:
        if leading := self._leading:
            if not leading.cancelling():
                leading.cancel()
            await asyncio.wait([leading])

    def _ended(self, task: asyncio.Task[None]) -> None:
        if not task.cancelled() and (error := task.exception()):
            with suppress(asyncio.InvalidStateError):
                self._failure.set_exception(error)
