"""Lists the PersistentVolumes when a claim finds none to bind to."""

import asyncio
import re
import time
from collections.abc import Collection
from dataclasses import dataclass

from statusflow.collector.kubernetes.evidence.finder import Finder, FinderContext
from statusflow.collector.kubernetes.evidence.nearest_volume import Storage, difference
from statusflow.collector.kubernetes.evidence.requests import NoAnswer, Outcome, Right
from statusflow.collector.kubernetes.evidence.scheduler import Lookup
from statusflow.collector.kubernetes.evidence.sender import about
from statusflow.collector.kubernetes.evidence.unscheduled import scheduler_message
from statusflow.collector.kubernetes.replies import Page, parse
from statusflow.ingest.events import GroupKind, WatchEvent
from statusflow.ingest.fields.lenient import Reader
from statusflow.kinds.children.events import read_event
from statusflow.kinds.children.evidence import About, Evidence, Topic
from statusflow.kinds.children.pod_fields import read_spec
from statusflow.kinds.declaration import CLAIM, EVENT, POD

LIST_VOLUMES = Right(
    "list",
    "",
    "persistentvolumes",
    "a claim that does not bind will not be compared with the volumes",
    namespaced=False,
)
PATH = "/api/v1/persistentvolumes"

MAX_CLAIMS = 2000
CLAIMS_AT_ONCE = 50
PAGE_SIZE = 500
MAX_PAGES = 10
MAX_PAGE_BYTES = 4 * 2**20

_NO_CLASS = re.compile(r'storageclass\S* "[^"]*" not found')
_NO_VOLUME = "didn't find available persistent volumes to bind"

_read = Reader(Storage)


@dataclass(slots=True)
class _Claim:
    about: About
    fields: Storage
    due: float = 0


class Volumes(Finder):
    def __init__(self, context: FinderContext) -> None:
        super().__init__(context)
        self._pending: dict[tuple[str, str], _Claim] = {}
        """By namespace and name."""
        self._symptoms: dict[tuple[str, str], str] = {}
        """The claims that were reported to find no volume, each with its uid if the report gave one.

        A report may arrive before its claim is listed.
        """
        self._cached: list[Storage] | None = None
        self._cached_until = 0.0
        self._is_looking = False

    def heard(self, event: WatchEvent) -> None:
        if event.group_kind != CLAIM:
            return
        key = event.metadata.namespace, event.metadata.name
        is_pending = not event.deleted and b'"Pending"' in bytes(event.status)
        if is_pending and (claim := _read(event.raw)).status.phase == "Pending":
            if key in self._pending or len(self._pending) < MAX_CLAIMS:
                self._pending[key] = _Claim(about(event), claim)
        elif known := self._pending.pop(key, None):
            self._symptoms.pop(key, None)
            self._context.sender.take_back(known.about, Topic.VOLUMES)

    def listed(self, group_kind: GroupKind, namespace: str, uids: Collection[str]) -> None:
        if group_kind == CLAIM:
            self._pending = {
                key: claim
                for key, claim in self._pending.items()
                if claim.about.uid in uids or namespace not in ("", claim.about.namespace)
            }

    def sent(self, event: WatchEvent) -> None:
        namespace = event.metadata.namespace
        if event.group_kind == EVENT and (told := read_event(event)) and told[0].group_kind == CLAIM:
            subject, facts = told
            if facts.reason == "FailedBinding" or (
                facts.reason == "ProvisioningFailed" and _NO_CLASS.search(facts.message)
            ):
                self._note_symptom(subject.namespace or namespace, subject.name, subject.uid)
        elif event.group_kind == POD and _NO_VOLUME in scheduler_message(event, b"volumes to bind"):
            for volume in read_spec(event).volumes:
                if volume.persistent_volume_claim:
                    self._note_symptom(namespace, volume.persistent_volume_claim.claim_name, "")

    def _note_symptom(self, namespace: str, name: str, uid: str) -> None:
        key = namespace, name
        if uid and (claim := self._pending.get(key)) and claim.about.uid != uid:
            return  # the Event is about an earlier claim of this name
        self._symptoms.pop(key, None)
        self._symptoms[key] = uid
        if len(self._symptoms) > MAX_CLAIMS:
            del self._symptoms[next(iter(self._symptoms))]

    def tick(self, now: float) -> None:
        if now >= self._cached_until:
            self._cached = None
        if not self._is_looking and self._due(now) and not self._context.requests.is_refused(LIST_VOLUMES, ""):
            self._context.scheduler.add(Lookup(Topic.VOLUMES, "", self._look_up, owner=Topic.VOLUMES))

    def _due(self, now: float) -> list[_Claim]:
        return [
            claim
            for key, claim in self._pending.items()
            if claim.due <= now
            and self._symptoms.get(key) in ("", claim.about.uid)
            and self._context.sender.is_sent(claim.about)
        ]

    async def _look_up(self) -> None:
        context, now, volumes = self._context, time.monotonic(), self._cached
        claims = self._due(now)
        for claim in claims:
            # A cached list may lack a volume that was made with the claim, so a fresh one follows it.
            claim.due = now + context.limits.storage_interval if volumes is None else self._cached_until
        self._is_looking = True
        try:
            if volumes is None:
                volumes = self._cached = await self._list()
                self._cached_until = time.monotonic() + context.limits.volumes_cached
            for claim in claims[CLAIMS_AT_ONCE:]:
                claim.due = 0
            for claim in claims[:CLAIMS_AT_ONCE]:
                await self._compare(claim, volumes)
        finally:
            self._is_looking = False

    async def _compare(self, claim: _Claim, volumes: list[Storage]) -> None:
        sender, subject = self._context.sender, claim.about
        message = await asyncio.to_thread(difference, claim.fields, volumes)
        await sender.room()
        if self._pending.get((subject.namespace, subject.name)) is not claim:
            return
        if message:
            sender.send(subject, Evidence(Topic.VOLUMES, message=message))
        else:
            sender.take_back(subject, Topic.VOLUMES)

    async def _list(self) -> list[Storage]:
        """Gives all volumes or raises `NoAnswer`, because a partial list may lack the nearest volume."""
        volumes: list[Storage] = []
        query: dict[str, str | int] = {"limit": PAGE_SIZE}
        for _ in range(MAX_PAGES):
            page = parse(await self._context.requests.get_whole(LIST_VOLUMES, "", PATH, query, MAX_PAGE_BYTES), Page)
            volumes += map(_read, page.items or ())
            if not page.metadata.continue_token:
                return volumes
            query["continue"] = page.metadata.continue_token
        raise NoAnswer(Outcome.TOO_LARGE)
