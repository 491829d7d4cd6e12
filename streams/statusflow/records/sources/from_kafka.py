"""Fills a read model from the `current` and `freshness` topics."""

import asyncio
import logging
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass

from aiokafka import AIOKafkaConsumer, ConsumerRecord, TopicPartition

from statusflow._util import retries
from statusflow.errors import BrokerError, NoBroker, may_pass
from statusflow.kafka import positions, reading
from statusflow.kafka.positions import Position, Replaced
from statusflow.kafka.topics import MissingTopic, Topics
from statusflow.records import freshness
from statusflow.records.filters import Filter
from statusflow.records.read_model import ReadModel
from statusflow.settings import Settings


@dataclass(frozen=True)
class Timing:
    """In seconds."""

    check: float = 5
    """Between two looks at whether Kafka still answers, and still has the same topic."""
    silence: float = reading.SILENCE_SECONDS
    retry: float = retries.PAUSE_SECONDS
    refill: float = 300
    """How long roots that the topic has lost may take to be written again."""


USUAL = Timing()
_EVERYTHING = Filter()

log = logging.getLogger(__name__)


async def read(
    settings: Settings,
    wanted: Filter,
    on_progress: Callable[[int], None] = lambda count: None,
    on_left_out: Callable[[str, bytes | None], None] | None = None,
) -> ReadModel:
    """The topic as it is now, still to be filtered. Keys that cannot fit are left out, undecoded."""
    model = ReadModel()
    # First, so that the records are at least as new as it says.
    await _read_freshness(settings, model)
    async with reading.reader(settings, Topics(settings.prefix).current) as consumer:
        async for batch in reading.read_until(consumer):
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
    settings: Settings,
    model: ReadModel,
    wanted: Filter = _EVERYTHING,
    timing: Timing = USUAL,
    *,
    with_freshness: bool = False,
) -> None:
    """Until Kafka fails. The model keeps what it has until the topic has been read to its end, or is known lost.

    `with_freshness` follows that topic too, in step: the model hears a word only once it has the records before it.
    """
    names = Topics(settings.prefix)
    try:
        async with (
            reading.reader(settings, names.current) as consumer,
            reading.reader(settings, names.freshness) if with_freshness else nullcontext() as words,
        ):
            await _follow(consumer, words, model, wanted, timing)
    except (MissingTopic, Replaced):
        model.drop_roots()
        raise


async def _follow(
    consumer: AIOKafkaConsumer, words: AIOKafkaConsumer | None, model: ReadModel, wanted: Filter, timing: Timing
) -> None:
    clock, read = asyncio.get_running_loop().time, defaultdict[TopicPartition, Position](Position)
    topic = min(consumer.assignment()).topic

    def apply(to: ReadModel, batch: Sequence[ConsumerRecord]) -> None:
        _apply(to, batch, wanted)
        where = TopicPartition(topic, batch[0].partition)
        if batch[0].offset < read[where].offset:
            raise Replaced(f"{topic} has started anew")
        read[where] = read[where].after(batch)

    if words:
        async for batch in reading.read_until(words):
            _hear(model, batch)
    # On a second reading the tombstones of some roots may have been compacted away, so it starts from nothing.
    fresh = ReadModel()
    async for batch in reading.read_until(consumer):
        apply(fresh, batch)
    model.take_roots(fresh)
    model.mark_caught_up()
    log.info("Caught up with %s: %d roots", topic, len(model))

    refilled_at = clock() + timing.refill
    while True:
        if clock() > refilled_at:
            model.dropped.clear()
        # Meanwhile `notify` must not take the roots for deleted.
        report(model, f"{topic} has lost roots, which may yet be written again" if model.dropped else None)
        check_at = clock() + timing.check
        while clock() < check_at:
            for batch in (await consumer.getmany(timeout_ms=1000, max_records=2000)).values():
                apply(model, batch)
            for heard in (await words.getmany()).values() if words else ():
                async for batch in reading.read_until(consumer):
                    apply(model, batch)
                _hear(model, heard)
        # Only a new connection tells a topic that is gone from a broker that is away.
        if silence := await reading.silence(consumer, timing.silence):
            raise BrokerError(silence)
        if await positions.replaced(consumer, read):
            raise Replaced(f"{topic} has started anew")


async def follow_freshness(settings: Settings, model: ReadModel) -> None:
    """For ever. A reader that cannot have this topic still works, and says that it cannot tell the data's age."""
    while True:
        await _read_freshness(settings, model, for_ever=True)
        await asyncio.sleep(retries.PAUSE_SECONDS)


async def _read_freshness(settings: Settings, model: ReadModel, *, for_ever: bool = False) -> None:
    topic = Topics(settings.prefix).freshness
    try:
        async with reading.reader(settings, topic) as consumer:
            async for batch in reading.read_until(consumer):
                _hear(model, batch)
            model.freshness.unknown = None
            while for_ever:
                for batch in (await consumer.getmany(timeout_ms=1000)).values():
                    _hear(model, batch)
    except NoBroker:
        if not for_ever:
            raise
    except (MissingTopic, BrokerError):
        model.freshness.unknown = f"{topic} cannot be read, so nothing tells whether it is newer"


async def keep_trying(model: ReadModel, follow: Callable[[], Awaitable[None]], timing: Timing = USUAL) -> None:
    """For ever. While Kafka is away the model keeps what it has, and says why nothing is new."""
    await retries.until_done(follow, outlast=may_pass, tell=lambda error: report(model, str(error)), pause=timing.retry)


def report(model: ReadModel, trouble: str | None) -> None:
    """Marks the trouble, or its end, and logs it if it is news."""
    if trouble and trouble != model.stale:
        log.warning("%s. Trying again", trouble)
    elif model.stale and not trouble:
        log.info("Kafka answers again")
    model.mark_stale(trouble)


def _hear(model: ReadModel, batch: Iterable[ConsumerRecord]) -> None:
    for word in filter(None, (freshness.read_word(message.value) for message in batch)):
        model.freshness.hear(word)


def _apply(model: ReadModel, batch: Iterable[ConsumerRecord], wanted: Filter) -> None:
    for message in batch:
        key = (message.key or b"").decode(errors="replace")
        if key and wanted.may_fit(key) and not model.apply_record(key, message.value):
            log.warning("skipped a message in the current topic that is no statusflow record")
