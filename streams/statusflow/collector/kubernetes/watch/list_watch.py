"""Lists and then watches one kind, in one namespace or in all, and starts again after any failure."""

import asyncio
import logging
import random
import time
from collections.abc import AsyncIterator
from contextlib import aclosing
from dataclasses import dataclass, field

import msgspec

from statusflow._util import wall_clock
from statusflow.collector.event_filter import subject_of
from statusflow.collector.kubernetes import replies
from statusflow.collector.kubernetes.api import Api, Query, lines
from statusflow.collector.kubernetes.discovery.selection import Scope
from statusflow.collector.kubernetes.evidence.lookups import Lookups
from statusflow.collector.kubernetes.failures import FailureStreak, Reason, RequestFailure
from statusflow.collector.kubernetes.inventory.announced import Inventory, KnownObject, Observation, deletion
from statusflow.collector.kubernetes.inventory.claims import NameGuard
from statusflow.collector.kubernetes.replies import Identified, Line, Page, parse
from statusflow.collector.kubernetes.selector.selector_filter import SelectorFilter
from statusflow.collector.kubernetes.watch.backlog import Backlog
from statusflow.collector.kubernetes.watch.digests import KeyedDigests
from statusflow.collector.kubernetes.watch.states import WatchStates
from statusflow.engine.route.router import check_identity
from statusflow.ingest.envelopes.decode import decode_item
from statusflow.ingest.events import GroupKind, Rejected, WatchEvent
from statusflow.kinds.declaration import EVENT
from statusflow.kinds.statusless import SECRET

LISTS_AT_ONCE = 4

STEADY_SECONDS = 10.0
"""A watch that lasts this long was a success. One that ends sooner is not repeated at once."""

log = logging.getLogger(__name__)


def rounded_now() -> float:
    """Rounds the time to the millisecond, as it is written, so that a recording replays to the same changes."""
    return round(wall_clock.now(), 3)


@dataclass
class Cluster:
    """What the watches of one cluster share."""

    name: str
    api: Api
    guard: NameGuard
    selector_filter: SelectorFilter
    lookups: Lookups
    digests: KeyedDigests
    inventory: Inventory
    backlog: Backlog
    states: WatchStates
    warnings_only: bool
    """True unless a user's rule judges Events. While it is True, Events only explain, and no deletion is sent."""
    listing: asyncio.Semaphore = field(default_factory=lambda: asyncio.Semaphore(LISTS_AT_ONCE))

    async def announce(self, event: WatchEvent, epoch: float, watched_in: str) -> None:
        """Passes an event through the selector and into the backlog, once that has room. Raises `Rejected`."""
        await self.backlog.room()
        event.epoch = epoch
        known = self.inventory.get(self.name, event.group_kind, event.metadata.uid)
        self.digests.add_to(event)
        self.lookups.heard(event)
        for filtered, selector in self.selector_filter.filter(event, known, watched_in):
            self._send(filtered, selector)

    def _send(self, event: WatchEvent, selector: str) -> None:
        event.cluster, event.time = self.name, rounded_now()
        if event.group_kind == EVENT and self.warnings_only:
            self.backlog.put(Observation(event, b"", None))
        else:
            if not event.deleted and not self.inventory.get(self.name, event.group_kind, event.metadata.uid):
                event.type = "ADDED"  # it came to match the selector, or was held back
            self.backlog.put(self.inventory.note(self.name, selector, event))
        self.states.events[self.name, *event.group_kind, event.type] += 1
        self.lookups.sent(event)

    async def announce_deleted(self, group_kind: GroupKind, gone: dict[str, KnownObject], epoch: float) -> None:
        if gone:
            log.info(
                "%s: %d of kind %s were deleted while unwatched, and are reported now",
                self.name,
                len(gone),
                group_kind[1],
            )
        for known in gone.values():
            await self.backlog.room()
            event = deletion(known)
            event.epoch = epoch
            self._send(event, known.selector)


class Watch:
    def __init__(self, cluster: Cluster, scope: Scope) -> None:
        resource, namespace = scope.resource, scope.namespace
        name = f"{resource.name} in {namespace}" if namespace else resource.name
        self.state = cluster.states.add(
            cluster.name, resource.group_kind, name, optional=scope.optional, shows_workloads=scope.shows_workloads
        )
        self.state.namespace = namespace
        self._cluster, self._tuning = cluster, cluster.api.tuning
        self._scope, self._resource = scope, resource
        self._namespace = namespace
        self._path = scope.path
        self._selected: Query = {"fieldSelector": scope.field_selector} if scope.field_selector else {}
        self._of_warnings = resource.group_kind == EVENT and cluster.warnings_only
        self._warnings: dict[str, str] = {}
        """The version of each Event that was taken and has not expired, by uid. A list need not send those again."""
        self._version = ""
        """The resourceVersion to resume from. It is empty when a new list is needed."""
        self._epoch = 0.0
        """When the last list began. Any list may follow a restore of etcd, which the versions do not always show."""

    async def run(self) -> None:
        """Lists and watches until it is cancelled."""
        backoff, elapsed = self._tuning.backoff(), asyncio.get_running_loop().time
        doubtful, streak = False, FailureStreak()
        while True:
            started, retry_after, failure = None, 0.0, None
            try:
                if self._version and doubtful:
                    await self._check_version()
                is_resuming = bool(self._version) and not self.state.is_streaming
                if not self._version:
                    await self._list()
                started = elapsed()
                doubtful = not await self._watch(is_resuming=is_resuming)
            except RequestFailure as caught:
                failure, doubtful, retry_after = caught, True, caught.retry_after
                self.state.is_streaming = False
            steady = started is not None and elapsed() - started >= STEADY_SECONDS
            if steady:
                backoff.reset()
                streak.end()
            if failure:
                streak.add(failure)
                self._failed(failure, routine=streak.is_routine(failure))
            if failure or not steady:
                await backoff.wait(retry_after)

    def _failed(self, failure: RequestFailure, *, routine: bool) -> None:
        if failure.reason in (Reason.EXPIRED, Reason.MALFORMED):
            self._version = ""
        if routine and failure.reason is Reason.EXPIRED and self._of_warnings:
            return  # Events have no watch cache and no bookmarks, so every quiet period ends like this
        self._cluster.states.failed(self.state, failure, routine=routine)

    async def _pages(self) -> AsyncIterator[Page]:
        """Yields the pages of one snapshot.

        An expired `continue` token fails the list, because going on with the new token would mix two snapshots.
        """
        query = {**self._selected, "limit": self._tuning.page_size}
        while True:
            async with self._cluster.listing:
                body = await self._cluster.api.get(self._path, query, self._scope.accept(is_list=True))
            page = parse(body, Page)
            await self._cluster.guard.confirm()
            self.state.heard = wall_clock.now()
            yield page
            if not page.metadata.continue_token:
                return
            query["continue"] = page.metadata.continue_token

    async def _list(self) -> None:
        cluster, group_kind = self._cluster, self._resource.group_kind
        listed: set[str] = set()
        version, self._epoch = "", rounded_now()
        async for page in self._pages():
            version = page.metadata.resource_version
            for item in page.items or ():
                position = parse(item, Identified).metadata
                listed.add(position.uid)
                known = cluster.inventory.get(cluster.name, group_kind, position.uid)
                # After a restart no version is known, so everything is sent again. That also applies changed rules.
                sent = known.version if known else self._warnings.get(position.uid)
                if not (sent and sent == position.resource_version):
                    await self._announce("MODIFIED" if known else "ADDED", item)
        if not version:
            raise RequestFailure(Reason.MALFORMED, "the list has no resourceVersion to watch from")
        self._warnings = {uid: sent for uid, sent in self._warnings.items() if uid in listed}
        cluster.selector_filter.keep_only(group_kind, self._namespace, listed)
        cluster.lookups.listed(group_kind, self._namespace, listed)
        if not self._of_warnings:
            gone = cluster.inventory.missing(cluster.name, group_kind, self._namespace, listed)
            await cluster.announce_deleted(group_kind, gone, self._epoch)
        self._version = version

    async def _check_version(self) -> None:
        """Fails if our version is ahead of the server's, as after a restore of etcd. A watch would then stay silent."""
        # The selector is kept, because a role may allow only one Namespace. On Events it would make the server read
        # all.
        query: Query = {"limit": 1} if self._of_warnings else {**self._selected, "limit": 1}
        accept = self._scope.accept(is_list=True, only_metadata=True)
        page = parse(await self._cluster.api.get(self._path, query, accept), Page)
        theirs, ours = page.metadata.resource_version, self._version
        if theirs.isdecimal() and ours.isdecimal() and int(theirs) < int(ours):
            log.warning("%s: %s: etcd seems to have been restored. Listing again", self._cluster.name, self.state.name)
            raise RequestFailure(Reason.EXPIRED, f"the server has gone back from version {ours} to {theirs}")

    async def _watch(self, *, is_resuming: bool) -> bool:
        """Watches until the server ends the request. Returns True if anything came."""
        query: Query = {
            **self._selected,
            "watch": "true",
            "allowWatchBookmarks": "true",
            "resourceVersion": self._version,
            "timeoutSeconds": random.randint(*self._tuning.watch_lasts),
        }
        heard, headers = False, {"Accept": self._scope.accept(is_list=False)}
        async with (
            self._cluster.api.open(self._path, query, headers, self._tuning.silence) as response,
            aclosing(lines(response)) as stream,
        ):
            await self._cluster.guard.confirm()  # each new connection may lead to another cluster
            self._cluster.states.works(self.state)
            self.state.is_streaming = True
            if is_resuming:
                self.state.resumed_at = time.monotonic()
            async for text in stream:
                line = parse(text, Line)
                if line.type == "ERROR":
                    failure = replies.watch_error(line.object)
                    if failure.reason is not Reason.THROTTLED:
                        self._version = ""  # resuming would meet the same error
                    raise failure
                heard, self.state.heard = True, wall_clock.now()
                version = parse(line.object, Identified).metadata.resource_version
                if line.type in ("ADDED", "MODIFIED", "DELETED"):
                    await self._announce(line.type, line.object)
                self._version = version or self._version
        return heard

    async def _announce(self, type: str, item: msgspec.Raw) -> None:
        if self._scope.only_metadata:
            # The annotation that `kubectl apply` leaves on a Secret holds its data.
            item = replies.only_metadata(item, annotations=self._resource.group_kind != SECRET)
        event = decode_item(item, self._resource.api_version, self._resource.kind)
        try:
            if isinstance(event, Rejected):
                raise event
            if isinstance(event, WatchEvent):
                check_identity(event)
                event.type = type
                if not self._of_warnings or self._take_warning(event):
                    await self._cluster.announce(event, self._epoch, self._namespace)
        except Rejected as rejected:
            self._cluster.states.rejected(self._cluster.name, self._resource.group_kind, rejected)

    def _take_warning(self, event: WatchEvent) -> bool:
        uid = event.metadata.uid
        if subject_of(event):
            self._warnings[uid] = str(event.metadata.resource_version)
            return True
        self._warnings.pop(uid, None)
        self._cluster.selector_filter.forget(EVENT, self._namespace, uid)
        return False
