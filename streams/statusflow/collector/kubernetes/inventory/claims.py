"""Keeps a cluster's name bound to one real cluster.

An object that is missing from a list is reported deleted. So a list from another cluster under the same name would
report all of the first cluster's objects deleted. The first cluster that is seen under a name claims it, and any other
cluster is refused.
"""

import asyncio
import hashlib
import logging
from abc import ABC, abstractmethod
from collections.abc import Collection
from typing import Protocol

import msgspec

from statusflow.collector.kubernetes.discovery.selection import KindSelection, Scope
from statusflow.collector.kubernetes.discovery.served_kinds import Discovery
from statusflow.collector.kubernetes.failures import Reason, RequestFailure
from statusflow.collector.kubernetes.inventory.announced import Inventory
from statusflow.collector.kubernetes.inventory.identity import KUBE_SYSTEM, IdentifiedApi, Identity
from statusflow.collector.kubernetes.replies import Identified, Page, parse
from statusflow.kinds.declaration import NAMESPACE

log = logging.getLogger(__name__)


class NameClaim(msgspec.Struct, frozen=True):
    """Which real cluster a name stands for. It is stored as JSON, so a new field needs a default."""

    cluster: str
    revision: int
    """Counts the claims to this name from 1."""
    identity: Identity
    has_replaced: bool = False
    """The name stood for another cluster before, whose objects may still be in the inventory."""


class ClaimStore(Protocol):
    """Stores claims, so that they can outlast the process."""

    def get(self, cluster: str) -> NameClaim | None:
        """Gives the claim with the highest revision. It is called often, and must not block."""

    async def offer(self, claim: NameClaim) -> None:
        """Stores it, unless another claim has that name and revision already. Afterwards `get` gives the winner."""


class OtherCluster(RequestFailure):
    def __init__(self, problem: str, remedy: str) -> None:
        super().__init__(Reason.OTHER_CLUSTER, f"{problem}. {remedy}")
        self.problem, self.remedy = problem, remedy


class ClaimsInMemory:
    def __init__(self) -> None:
        self._claims: dict[str, NameClaim] = {}

    def get(self, cluster: str) -> NameClaim | None:
        return self._claims.get(cluster)

    async def offer(self, claim: NameClaim) -> None:
        self.take(claim)

    def take(self, claim: NameClaim) -> None:
        """Of two claims with one revision, the first wins."""
        held = self._claims.get(claim.cluster)
        if not held or claim.revision > held.revision:
            self._claims[claim.cluster] = claim


class NameGuard(ABC):
    """Checks that the server belongs to the cluster that the name stands for."""

    def __init__(self, name: str, inventory: Inventory, codes: Collection[str]) -> None:
        """`codes` are the values of --replace-cluster."""
        self.claims: ClaimStore = ClaimsInMemory()
        self.identity: Identity | None = None
        """The cluster's identity as it was last confirmed."""
        self._name, self._inventory, self._codes = name, inventory, codes
        self._accepted: NameClaim | None = None
        self._checking = asyncio.Lock()
        self._checks_begun = 0
        self._failure: RequestFailure | None = None

    async def confirm(self) -> None:
        """Call it between getting a reply and using it. Raises `OtherCluster`, or another `RequestFailure`."""
        begun = self._checks_begun
        async with self._checking:
            if self._checks_begun == begun:  # else a check that began after this call has ended, and its result holds
                self._checks_begun += 1
                self._failure = RequestFailure(Reason.CONNECTION, "the check of the cluster's identity was broken off")
                try:
                    await self._check()
                    self._failure = None
                except RequestFailure as failure:
                    self._failure = failure
            if self._failure:
                raise self._failure.with_traceback(None)

    async def _check(self) -> None:
        found = await self.identify()
        while (held := self.claims.get(self._name)) != self._accepted or found != self.identity:
            claim = await self.claim_for(found, held, self._inventory)
            if claim != held:
                await self.claims.offer(claim)
            if self.claims.get(self._name) == claim:  # otherwise another process was quicker, so check its claim
                self._accepted, self.identity = claim, found

    async def confirm_against(self, earlier: Inventory) -> None:
        """Checks the cluster against objects that were stored under its name without a claim. Raises as `confirm`."""
        await self.claim_for(await self.identify(), None, earlier)

    async def claim_for(self, found: Identity, held: NameClaim | None, inventory: Inventory) -> NameClaim:
        """Gives the claim that lets this cluster use the name, without storing it. Raises as `confirm` does."""
        revision = held.revision + 1 if held else 1
        if await self._is_same(found, held, inventory):
            if not held:
                return NameClaim(self._name, revision, found)
            joined = held.identity.joined(found)
            return held if joined == held.identity else NameClaim(self._name, revision, joined, held.has_replaced)

        # The code fits one change of one name to one cluster, so it does nothing if it is left in a manifest.
        marks = found.uid or sorted(found.authorities | found.servers)
        code = hashlib.sha256(msgspec.json.encode([self._name, revision, marks])).hexdigest()[:12]
        if code in self._codes:
            log.warning("%s: the name now stands for %s, as --replace-cluster says", self._name, found)
            return NameClaim(self._name, revision, found, has_replaced=True)
        earlier = held.identity if held else "a cluster whose objects are already stored"
        remedy = (
            "Give this cluster a name of its own with --cluster. If it has replaced the other one, "
            f"add --replace-cluster {code}, and the other one's objects are reported deleted"
        )
        if isinstance(self.claims, ClaimsInMemory):
            remedy = "Start again to watch this one"
        raise OtherCluster(f"the name {self._name} stands for {earlier}, but this is {found}", remedy)

    async def _is_same(self, found: Identity, held: NameClaim | None, inventory: Inventory) -> bool:
        """Tells whether this is the claimed cluster, by the strongest evidence that there is."""
        if held is None:
            # An inventory may be older than any claim. Then only its stubs tell.
            uids = inventory.uids(self._name, NAMESPACE, KUBE_SYSTEM)
            if found.uid in uids:
                return True
            is_known = await self._has_a_known_object(inventory)
            return not (uids and found.uid) if is_known is None else is_known

        if held.identity.uid and found.uid:
            return held.identity.uid == found.uid
        has_lost_uid = self.identity and self.identity.uid and not found.uid
        if held.identity.knows_server_of(found) and not has_lost_uid:
            return True
        is_known = await self._has_a_known_object(inventory)
        if is_known is None or (is_known and held.has_replaced):
            return held.identity.resembles(found)
        return is_known

    @abstractmethod
    async def identify(self) -> Identity:
        """Tells which cluster the server belongs to. Raises `RequestFailure`."""

    @abstractmethod
    async def _has_a_known_object(self, inventory: Inventory) -> bool | None:
        """Tells whether the cluster has an object of the inventory, since no two clusters share a uid.

        Gives None if the inventory has no object that this collector could look for.
        """


class KubernetesGuard(NameGuard):
    def __init__(
        self, name: str, api: IdentifiedApi, selection: KindSelection, inventory: Inventory, codes: Collection[str]
    ) -> None:
        super().__init__(name, inventory, codes)
        self._api, self._selection = api, selection

    async def identify(self) -> Identity:
        return await self._api.identify()

    async def _has_a_known_object(self, inventory: Inventory) -> bool | None:
        if not inventory.kinds(self._name):
            return None
        chosen, _ = self._selection.choose((await Discovery(self._api).ask()).resources.values())
        answer: bool | None = None
        doubt: RequestFailure | None = None
        for scope in (scope for resource in chosen.values() for scope in self._selection.scopes(resource)):
            if uids := inventory.uids(self._name, scope.resource.group_kind, scope.namespace):
                try:
                    if await self._lists_any(scope, uids):
                        return True
                    answer = False
                except RequestFailure as failure:
                    doubt = doubt if failure.reason is Reason.FORBIDDEN else failure
        if doubt:
            raise doubt
        return answer

    async def _lists_any(self, scope: Scope, uids: set[str]) -> bool:
        query: dict[str, str | int] = {"fieldSelector": scope.field_selector, "limit": self._api.tuning.page_size}
        while True:
            page = parse(await self._api.get(scope.path, query, scope.accept(is_list=True, only_metadata=True)), Page)
            if any(parse(item, Identified).metadata.uid in uids for item in page.items or ()):
                return True
            if not page.metadata.continue_token:
                return False
            query["continue"] = page.metadata.continue_token
