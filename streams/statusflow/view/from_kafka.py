"""Fills a read model from the `current` topic."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Iterable

from aiokafka import ConsumerRecord

from statusflow.errors import StatusflowError, UsageError
from statusflow.kafka import reading
from statusflow.kafka.topics import Topics
from statusflow.settings import Settings
from statusflow.view.filters import Filter
from statusflow.view.read_model import ReadModel

CHECK_SECONDS = 5
RETRY_SECONDS = 2

_EVERYTHING = Filter()

log = logging.getLogger(__name__)


async def read(
    settings: Settings, wanted: Filter, on_progress: Callable[[int], None] = lambda count: None
) -> ReadModel:
    """The topic as it is now. Keys that cannot fit are left out, undecoded; the rest are still to be filtered."""
    model = ReadModel()
    async with reading.reader(settings, Topics(settings.prefix).current) as consumer:
        async for batch in reading.read_until(consumer):
            on_progress(len(batch))
            for message in batch:
                if message.key and wanted.may_fit(key := message.key.decode(errors="replace")):
                    model.apply_record(key, message.value)
    model.mark_caught_up()
    return model


async def follow(settings: Settings, model: ReadModel, wanted: Filter = _EVERYTHING) -> None:
    """Until Kafka fails. The model keeps what it has until the topic has been read to its end."""
    topic, loop = Topics(settings.prefix).current, asyncio.get_running_loop()
    async with reading.reader(settings, topic) as consumer:
        # On a second reading the tombstones of some roots may have been compacted away, so it starts from nothing.
        fresh = ReadModel()
        async for batch in reading.read_until(consumer):
            _apply(fresh, batch, wanted)
        model.take_roots(fresh)
        model.mark_caught_up()
        log.info("Caught up with %s: %d roots", topic, len(model))

        while True:
            check_at = loop.time() + CHECK_SECONDS
            while loop.time() < check_at:
                for batch in (await consumer.getmany(timeout_ms=1000, max_records=2000)).values():
                    _apply(model, batch, wanted)
            report(model, await reading.silence(consumer))


async def keep_trying(model: ReadModel, follow: Callable[[], Awaitable[None]]) -> None:
    """For ever. While Kafka or a topic is missing the model keeps what it has, and says why nothing is new."""
    while True:
        try:
            await follow()
        except UsageError:
            raise
        except StatusflowError as error:
            report(model, str(error))
        await asyncio.sleep(RETRY_SECONDS)


def report(model: ReadModel, trouble: str | None) -> None:
    """Marks the trouble, or its end, and logs it if it is news."""
    if trouble and trouble != model.stale:
        log.warning("%s. Trying again", trouble)
    elif model.stale and not trouble:
        log.info("Kafka answers again")
    model.mark_stale(trouble)


def _apply(model: ReadModel, batch: Iterable[ConsumerRecord], wanted: Filter) -> None:
    for message in batch:
        key = (message.key or b"").decode(errors="replace")
        if key and wanted.may_fit(key) and not model.apply_record(key, message.value):
            log.warning("skipped a message in the current topic that is no statusflow record")
