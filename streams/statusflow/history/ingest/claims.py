"""Keeps in the database which real cluster each name stands for.

Without that, another cluster under a known name would end all of the first cluster's roots.
"""

import asyncio
from collections.abc import Callable
from contextlib import suppress

import msgspec
import sqlalchemy as sql

from statusflow.collector.kubernetes.inventory.announced import STUB_FORMAT, Inventory, Stub, deletion
from statusflow.collector.kubernetes.inventory.claims import NameClaim
from statusflow.collector.kubernetes.source import ClusterWatches
from statusflow.history.ingest.batch import StoredClaim
from statusflow.history.ingest.pending_entries import storable
from statusflow.history.ingest.recorder import Recorder
from statusflow.history.storage import schema
from statusflow.history.storage.database import Database, DatabaseError, NoRoom
from statusflow.ingest.events import Metadata, api_version_of

FOLLOW_SECONDS = 2


class DatabaseClaims:
    """Implements `ClaimStore` on the history's database.

    A new claim takes effect at once and is handed to `store`, so that a database that is down does not stop the
    watches. If the database cannot be opened yet, claims are only held in memory until `check_late`.
    """

    def __init__(self, database: Database, source: ClusterWatches, store: Callable[[StoredClaim], None]) -> None:
        self._database, self._source, self._inventory, self._store = database, source, source.inventory, store
        self._claims: dict[str, NameClaim] = {}
        self._unclaimed: set[str] = set()
        self._has_read = False
        if not database.is_deferred:  # an unreachable server would block the event loop until the connection times out
            with suppress(NoRoom):  # the writer reports it
                self._claims = {claim.cluster: claim for claim in self._read()}
                self._has_read = True
        self.are_checked = self._has_read
        """Until the claims are checked, the watched cluster may not be the stored one, so nothing may be stored."""
        if self._has_read:
            self._unclaimed = set(source.clusters) - self._claims.keys()
            self._restore_roots(self._unclaimed, self._inventory)

    async def check_late(self, recorder: Recorder) -> None:
        """Waits until the database can be read. Raises `StatusflowError` if a name in it is another cluster's."""
        if self.are_checked:
            return
        stored = {claim.cluster: claim for claim in await recorder.until_done(self._read)}
        # The source's own inventory is no evidence by now, because the watches have filled it.
        unclaimed, earlier = set(self._source.clusters) - stored.keys(), Inventory()
        await recorder.until_done(lambda: self._restore_roots(unclaimed, earlier))
        await self._source.confirm_names(list(filter(earlier.kinds, unclaimed)), against=earlier)
        for cluster in self._claims.keys() - stored.keys():
            self._hand_over(self._claims[cluster])
        self._claims |= stored
        self._has_read = True
        await self._source.confirm_names(stored.keys())
        self.are_checked = True

    def get(self, cluster: str) -> NameClaim | None:
        return self._claims.get(cluster)

    async def offer(self, claim: NameClaim) -> None:
        if not (held := self.get(claim.cluster)) or claim.revision > held.revision:
            self._take(claim)
            if self._has_read:
                self._hand_over(claim)

    def _hand_over(self, claim: NameClaim) -> None:
        self._store(StoredClaim(storable(claim.cluster), claim.revision, msgspec.json.encode(claim).decode()))

    async def follow(self) -> None:
        """Keeps reading the stored claims.

        Another process may have claimed a name first, or may give it to a new cluster.
        """
        while True:
            await asyncio.sleep(FOLLOW_SECONDS)
            with suppress(DatabaseError):  # the writer reports it
                for claim in await asyncio.to_thread(self._read):
                    if not (held := self.get(claim.cluster)) or claim.revision >= held.revision:
                        self._take(claim)

    def _read(self) -> list[NameClaim]:
        """Reads the stored claims, the oldest first."""
        with self._database.reading() as connection:
            found = connection.scalars(sql.select(schema.claims.c.claim).order_by(schema.claims.c.revision))
            return [msgspec.json.decode(text, type=NameClaim) for text in found]

    def _restore_roots(self, clusters: set[str], inventory: Inventory) -> None:
        """Puts the stored roots of clusters without a claim into an inventory, so the source can look for them."""
        roots = schema.roots.c
        with self._database.reading() as connection:
            living = schema.roots.select().where(roots.cluster.in_(clusters), roots.ended.is_(None), roots.uid != "")
            for root in connection.execute(living):
                api_version = api_version_of(root.api_group)
                metadata = Metadata(name=root.name, namespace=root.namespace, uid=root.uid)
                inventory.restore(Stub(STUB_FORMAT, root.cluster, "", api_version, root.kind, metadata))

    def _take(self, claim: NameClaim) -> None:
        cluster, inventory = claim.cluster, self._inventory
        self._claims[cluster] = claim
        if cluster in self._unclaimed:
            self._unclaimed.remove(cluster)
            # The roots are taken back before the first list, or the source would date their deletions at its time.
            for group_kind in inventory.kinds(cluster):
                for known in inventory.missing(cluster, group_kind, "", ()).values():
                    inventory.note(cluster, "", deletion(known))
