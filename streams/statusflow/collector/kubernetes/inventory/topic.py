"""Reads the inventory topic, which holds the stubs of objects and the claims to clusters' names.

Each claim has a key of its own, so compaction keeps it, and all are in one partition. When two collectors claim a name
at the same moment, both read the same order there and agree on which was first.
"""

import asyncio
import uuid
from collections.abc import AsyncIterator, Collection
from contextlib import asynccontextmanager

import msgspec

from statusflow._util import retries
from statusflow.collector.kubernetes.inventory.announced import (
    DAMAGED,
    STUB_FORMAT,
    Inventory,
    Stub,
    decode_stub,
    encode_stub,
)
from statusflow.collector.kubernetes.inventory.claims import ClaimsInMemory, NameClaim
from statusflow.errors import NoBroker, StatusflowError
from statusflow.ingest.events import Metadata
from statusflow.kafka import sending, topics
from statusflow.kafka.follower import Follower
from statusflow.kafka.offsets import Stalled, retrying
from statusflow.settings import Settings

FOLLOW_SECONDS = 2

_CLAIM_KEY = b"/claims/"
"""The prefix of a claim's key. It cannot match a stub's key, which starts with a cluster name."""


class _ClaimRecord(Stub):
    """A claim, stored as a stub without a cluster. So it is valid in format 1, and readers of stubs ignore it."""

    claim: NameClaim


class InventoryTopic:
    def __init__(self, settings: Settings, name: str, follower: Follower) -> None:
        self._settings, self._name, self._follower = settings, name, follower
        self._claims = ClaimsInMemory()
        self._reading = asyncio.Lock()

    @classmethod
    @asynccontextmanager
    async def open(cls, settings: Settings) -> AsyncIterator["InventoryTopic"]:
        name = topics.Topics(settings.prefix).inventory
        async with Follower.open(settings, name) as follower:
            yield cls(settings, name, follower)

    async def restore(self, inventory: Inventory, clusters: Collection[str]) -> None:
        """Reads the whole topic. It must be called first."""
        latest: dict[bytes, bytes | None] = {}
        try:
            async for key, value in self._read_on():
                latest[key] = value
            for stub in map(decode_stub, filter(None, latest.values())):
                if stub.cluster in clusters:
                    inventory.restore(stub)
        except Stalled:
            raise
        except StatusflowError as error:
            raise StatusflowError(f"{self._name}: {error}") from None

    def get(self, cluster: str) -> NameClaim | None:
        return self._claims.get(cluster)

    async def offer(self, claim: NameClaim) -> None:
        await retries.until_done(lambda: self._write(claim), outlast=lambda error: isinstance(error, NoBroker))
        await retrying(self._catch_up)

    async def _write(self, claim: NameClaim) -> None:
        record, outgoing = _ClaimRecord(STUB_FORMAT, "", "", "", "", Metadata(), claim), sending.Outgoing()
        outgoing.add(self._name, 0, _CLAIM_KEY + uuid.uuid4().hex.encode(), encode_stub(record))
        async with sending.sender(self._settings, patience=None) as sender:
            await sender.deliver(outgoing)

    async def follow(self) -> None:
        """Runs for ever. Another collector may give a name to a new cluster while this one still watches the old."""
        while True:
            await asyncio.sleep(FOLLOW_SECONDS)
            await retrying(self._catch_up)

    async def _catch_up(self) -> None:
        async with self._reading:
            async for _ in self._read_on():
                pass

    async def _read_on(self) -> AsyncIterator[tuple[bytes, bytes | None]]:
        """Reads to the topic's present end. It notes the claims, and yields the stubs' records."""
        async for batch in self._follower.catch_up():
            for record in batch:
                if record.key and not record.key.startswith(_CLAIM_KEY):
                    yield record.key, record.value
                elif record.key and record.value:
                    self._claims.take(_decode_claim(record.value))


def _decode_claim(stored: bytes) -> NameClaim:
    decode_stub(stored)  # for its check of the format
    try:
        return msgspec.json.decode(stored, type=_ClaimRecord).claim
    except ValueError:
        raise StatusflowError(DAMAGED) from None
