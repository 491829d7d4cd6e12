"""The `current` topic, as a reader sees it."""

from collections.abc import Callable
from typing import Any

import msgspec

from statusflow.kafka import reading
from statusflow.kafka.topics import Topics
from statusflow.model.times import sortable
from statusflow.settings import Settings


class Edition(msgspec.Struct, order=True, gc=False):
    """Orders the records of one key. The last one written is not always the newest: a frozen worker may wake."""

    first_seen: str
    version: int

    def __post_init__(self) -> None:
        self.first_seen = sortable(self.first_seen)


_edition = msgspec.json.Decoder(Edition).decode


def edition(value: bytes) -> Edition | None:
    """None for what is no record."""
    try:
        return _edition(value)
    except (ValueError, RecursionError):
        return None


async def read_records(
    settings: Settings,
    wanted: Callable[[str], bool] = lambda key: True,
    on_progress: Callable[[int], None] = lambda count: None,
) -> list[dict[str, Any]]:
    """The newest record of every root whose key is wanted, deleted ones too."""
    latest: dict[bytes, tuple[Edition, bytes]] = {}
    async with reading.reader(settings, Topics(settings.prefix).current) as consumer:
        async for batch in reading.read_until(consumer):
            on_progress(len(batch))
            for record in batch:
                if record.value is None:
                    latest.pop(record.key, None)
                elif record.key and wanted(record.key.decode(errors="replace")):
                    found, held = edition(record.value), latest.get(record.key)
                    if found and (not held or found >= held[0]):
                        latest[record.key] = found, record.value
    return [msgspec.json.decode(value) for _, value in latest.values()]
