"""Fills a read model from the `current` and `freshness` topics."""

import asyncio
import logging
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace

from aiokafka import ConsumerRecord

from statusflow._util import retries
from statusflow.errors import BrokerError, NoBroker
from statusflow.kafka.follower import Follower, WatchPolicy, outlast_silence
from statusflow.kafka.topic_watch import TopicChanged
from statusflow.kafka.topics import MissingTopic, Topics
from statusflow.records import freshness
from statusflow.records.filters import Filter
from statusflow.records.read_model import ReadModel
from statusflow.settings import Settings


@dataclass(frozen=True)
class Timing:
    watch: WatchPolicy = field(default_factory=WatchPolicy)
    retry: float = retries.PAUSE_SECONDS
    """The seconds between a failure and the next connection."""
    refill: float = 300
    """The seconds that the workers get to write the roots again after the topic has lost them."""


log = logging.getLogger(__name__)


async def read(
    settings: Settings,
    wanted: Filter,
    on_progress: Callable[[int], None] = lambda count: None,
    on_left_out: Callable[[str, bytes | None], None] | None = None,
) -> ReadModel:
    """Reads `current` as it is now. Records whose keys cannot fit are not decoded, and the rest are not filtered."""
    model = ReadModel()
    # Freshness is read first, so that the records are at least as new as it says.
    await read_freshness(settings, model)
    async with Follower.open(settings, Topics(settings.prefix).current) as follower:
        async for batch in follower.catch_up():
            on_progress(len(batch))
            for message in batch:
                key = (message.key or b"").decode(errors="replace")
                if key and wanted.may_fit(key):
                    model.apply_record(key, message.value)
                elif key and on_left_out:
                    on_left_out(key, message.value)
    model.mark_caught_up()
    return model


async def follow(
    settings: Settings, model: ReadModel, wanted: Filter, timing: Timing, *, with_freshness: bool = False
) -> None:
    """Follows `current` until Kafka fails, or the topic is deleted or replaced.

    The model keeps its roots until the topic has been read to its end, or is known to have lost them.
    `with_freshness` follows that topic too. The model gets each of its messages after the records that preceded it.
    """
    names = Topics(settings.prefix)
    read = [names.current, *([names.freshness] if with_freshness else [])]
    while True:
        try:
            async with Follower.watching(settings, *read, policy=timing.watch) as follower:
                await _follow(follower, names.current, model, wanted, timing)
        except MissingTopic:
            model.drop_roots()
            raise
        except TopicChanged as change:
            if change.is_new and change.topic == names.current:
                model.drop_roots()
                raise
            log.info("%s. Reading again", change)


async def _follow(follower: Follower, topic: str, model: ReadModel, wanted: Filter, timing: Timing) -> None:
    of_records = [where for where in follower.partitions if where.topic == topic]
    if of_freshness := [where for where in follower.partitions if where.topic != topic]:
        async for batch in follower.catch_up(of_freshness):
            _hear(model, batch)
    # On a second reading the tombstones of some roots may have been compacted away, so it starts from nothing.
    fresh = model.blank()
    async for batch in follower.catch_up(of_records):
        _apply(fresh, batch, wanted)
    model.take_roots(fresh)
    model.mark_caught_up()
    log.info("Caught up with %s: %d roots", topic, len(model))

    refilled_at = time.monotonic() + timing.refill

    def report_lost_roots() -> None:
        """While the model is stale, `notify` does not take the missing roots for deleted."""
        if time.monotonic() > refilled_at:
            model.dropped.clear()
        report(model, f"{topic} has lost roots, which may yet be written again" if model.dropped else None)

    report_lost_roots()
    async for batch in follower.follow():
        _apply(model, (message for message in batch if message.topic == topic), wanted)
        if heartbeats := [message for message in batch if message.topic != topic]:
            async for records in follower.catch_up(of_records):
                _apply(model, records, wanted)
            _hear(model, heartbeats)
        report_lost_roots()


async def follow_freshness(settings: Settings, model: ReadModel, timing: Timing) -> None:
    """Runs for ever. A reader that cannot have this topic still works, and says that it cannot tell the data's age."""
    topic, policy = Topics(settings.prefix).freshness, replace(timing.watch, on_silence=outlast_silence)
    while True:
        with suppress(NoBroker), _noting_unreadable(model, topic):
            async with Follower.watching(settings, topic, policy=policy) as follower:
                await _catch_up_with_freshness(follower, model)
                async for batch in follower.follow():
                    _hear(model, batch)
        await asyncio.sleep(retries.PAUSE_SECONDS)


async def read_freshness(settings: Settings, model: ReadModel) -> None:
    topic = Topics(settings.prefix).freshness
    with _noting_unreadable(model, topic):
        async with Follower.open(settings, topic) as follower:
            await _catch_up_with_freshness(follower, model)


async def _catch_up_with_freshness(follower: Follower, model: ReadModel) -> None:
    async for batch in follower.catch_up():
        _hear(model, batch)
    model.freshness.unknown = None


@contextmanager
def _noting_unreadable(model: ReadModel, topic: str) -> Iterator[None]:
    """Turns a failure to read `freshness` into a note in the model. A broker that is away is still an error."""
    try:
        yield
    except NoBroker:
        raise
    except (MissingTopic, BrokerError):
        model.freshness.unknown = f"{topic} cannot be read, so nothing tells whether it is newer"


def report(model: ReadModel, trouble: str | None) -> None:
    """Marks the model as stale because of the trouble, or as no longer stale, and logs a change."""
    if trouble and trouble != model.stale:
        log.warning("%s. Trying again", trouble)
    elif model.stale and not trouble:
        log.info("Kafka answers again")
    model.mark_stale(trouble)


def _hear(model: ReadModel, batch: Iterable[ConsumerRecord]) -> None:
    for heard in filter(None, (freshness.decode_freshness(message.value) for message in batch)):
        model.freshness.hear(heard)


def _apply(model: ReadModel, batch: Iterable[ConsumerRecord], wanted: Filter) -> None:
    for message in batch:
        key = (message.key or b"").decode(errors="replace")
        if key and wanted.may_fit(key) and not model.apply_record(key, message.value):
            log.warning("skipped a message in the current topic that is not a statusflow record")
