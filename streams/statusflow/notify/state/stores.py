"""Stores the notification log in a compacted topic or a SQLite file. Either lets only one process work at a time."""

import asyncio
import logging
import os
import sqlite3
from collections.abc import Awaitable, Callable, Coroutine, Iterable, Mapping
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from aiokafka import ConsumerRebalanceListener, TopicPartition

from statusflow._util import retries
from statusflow._util.tasks import together
from statusflow.errors import StatusflowError
from statusflow.kafka import connection, sending, topics
from statusflow.kafka.follower import Follower, WatchPolicy, latest_values, outlast_silence
from statusflow.kafka.sending import Outgoing
from statusflow.kafka.topic_watch import LOOK_SECONDS
from statusflow.settings import Settings

Write = Callable[[Mapping[str, bytes | None]], Awaitable[None]]
"""Stores rows in the order given, and None removes one. A crash can lose the last rows, but none before them."""
Work = Callable[[dict[str, bytes], Write], Coroutine[Any, Any, None]]

FILE_LOOK_SECONDS = 1

log = logging.getLogger(__name__)


class StoreFailed(Exception):
    """A write was not stored, and may be tried again."""


class _FileRemoved(Exception):
    """The state file was removed. SQLite would go on writing to it, but no later process could read it."""


async def in_file(path: Path, work: Work) -> None:
    """Runs the work on the state in a file. If the file is removed, it is created again and the work restarts."""
    while True:
        with suppress(_FileRemoved):
            return await _work_in_file(path, work)


async def _watch_file(path: Path, opened: os.stat_result) -> None:
    with suppress(FileNotFoundError):
        while os.path.samestat(path.stat(), opened):
            await asyncio.sleep(FILE_LOOK_SECONDS)
    raise _FileRemoved


async def _work_in_file(path: Path, work: Work) -> None:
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
                try:
                    with database:
                        database.executemany("DELETE FROM told WHERE key = ?", [(key,) for key in rows])
                        database.executemany("INSERT INTO told VALUES (?, ?)", [row for row in rows.items() if row[1]])
                except sqlite3.OperationalError as error:
                    raise StoreFailed(f"{path}: {error}") from None

            log.info("The notification state is kept in %s", path)
            stored = dict(database.execute("SELECT key, value FROM told"))
            await together(work(stored, write), _watch_file(path, path.stat()))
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
    await topics.ensure(settings, topic)  # at the start, an unreachable broker is most likely a wrong setting
    await retries.until_done(
        lambda: _join_group(settings, topic, work),
        outlast=lambda error: isinstance(error, topics.MissingTopic) or connection.is_outage(error),
        tell=lambda error: log.warning("%s. Trying again", error),
    )


async def _join_group(settings: Settings, topic: str, work: Work) -> None:
    """Raises `TopicChanged` if the topic is deleted or replaced: writes would wait for ever, or the rows be gone."""
    found = (await topics.ensure(settings, topic))[topic]
    leadership = _Leadership(TopicPartition(topic, 0), lambda: _lead(settings, topic, found.max_bytes, work))
    session_ms = int(settings.session_timeout * 1000)
    options: dict[str, Any] = {
        "group_id": topic,
        "session_timeout_ms": session_ms,
        "heartbeat_interval_ms": session_ms // 10,
        "metadata_max_age_ms": LOOK_SECONDS * 1000,  # a group that saw no topic rejoins only once it sees one
        "auto_offset_reset": "latest",  # the member uses no record; the leader reads the topic for itself
    }
    policy = WatchPolicy(on_silence=outlast_silence)
    async with Follower.watching(settings, topic, policy=policy, **options) as member:
        member.join_group(leadership)

        async def stay_in_the_group() -> None:
            async for _ in member.follow():
                pass

        try:
            await together(stay_in_the_group(), leadership.until_failure())
        finally:
            await leadership.end()


async def _lead(settings: Settings, topic: str, limit: int, work: Work) -> None:
    latest = await latest_values(settings, topic)
    async with sending.sender(settings, limit, patience=None) as sender:

        async def write(rows: Mapping[str, bytes | None]) -> None:
            outgoing = Outgoing()
            for key, value in rows.items():
                outgoing.add(topic, 0, key.encode(), value)
            await sender.deliver(outgoing)

        await work({key.decode(errors="replace"): value for key, value in latest.items()}, write)


class _Leadership(ConsumerRebalanceListener):  # type: ignore[misc]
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
            log.info("Standing by: another notify is active, or %s is missing", self._token.topic)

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
