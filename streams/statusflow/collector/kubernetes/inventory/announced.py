"""Every object that was announced and not yet reported deleted.

A watch never reports a deletion that it missed. Only comparing a complete list with this inventory finds one. An
object is kept as a stub: just enough to route its DELETED event to the rows that knew it.
"""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from typing import cast

import msgspec

from statusflow.engine.state import keys
from statusflow.errors import StatusflowError
from statusflow.ingest.envelopes import cloudpods
from statusflow.ingest.envelopes.decode import decode
from statusflow.ingest.events import GroupKind, Metadata, WatchEvent, group_of
from statusflow.ingest.explains_only import EXPLAINS_ONLY, explains_only
from statusflow.kinds import muting
from statusflow.kinds.declaration import NAMESPACE

STUB_FORMAT = 1
DAMAGED = "a record is damaged; nothing else may write to statusflow's private topics"
_KEPT_ANNOTATIONS = (EXPLAINS_ONLY, *muting.ANNOTATIONS)


class Stub(msgspec.Struct, rename="camel", gc=False):
    """The value in the inventory topic, as JSON. A field may be added, with a default; else raise `format`."""

    format: int
    cluster: str
    selector: str
    """The label selector under which the object was last seen."""
    api_version: str
    kind: str
    metadata: Metadata

    @property
    def group_kind(self) -> GroupKind:
        return group_of(self.api_version), self.kind

    @property
    def namespace(self) -> str:
        """Gives the namespace whose watch sees the object. A Namespace counts as being in itself."""
        return self.metadata.name if self.group_kind == NAMESPACE else self.metadata.namespace

    def key(self) -> bytes:
        metadata = self.metadata
        # A Cloudpods row can be renamed, which must not leave a second stub behind.
        name = metadata.uid if self.group_kind in cloudpods.RESOURCES else metadata.name
        return keys.join(self.cluster, *self.group_kind, metadata.namespace, name, metadata.uid).encode()


class _Versioned(msgspec.Struct, gc=False):
    format: int


encode_stub = msgspec.json.Encoder().encode
_stub = msgspec.json.Decoder(Stub).decode


def decode_stub(stored: bytes) -> Stub:
    try:
        version = msgspec.json.decode(stored, type=_Versioned).format
        if version == STUB_FORMAT:
            return _stub(stored)
    except (ValueError, RecursionError):
        raise StatusflowError(DAMAGED) from None
    raise StatusflowError(
        f"a record has format version {version}, and this release reads {STUB_FORMAT}. "
        "Run the release that wrote it, or a newer one"
    )


class KnownObject(msgspec.Struct, eq=False, gc=False):
    stored: bytes
    """The stub stays encoded, because a large cluster has hundreds of thousands of them."""
    namespace: str
    selector: str
    explains_only: bool
    version: str = ""
    """The last resourceVersion, if this process announced it. It is not stored: that would double the writes."""
    content: int | None = None
    """A hash of what Kafka last acknowledged of it, if this process sent that."""


@dataclass(frozen=True, slots=True)
class Observation:
    """An event, and what it does to the inventory."""

    event: WatchEvent
    key: bytes
    """The key of the object's stub. It is empty for an Event, which has no stub."""
    stub: bytes | None
    """It must be stored before the event is sent. It is None for a deletion, and if the stored stub is still right."""
    known: KnownObject | None = None
    """It is None for a deletion and for an Event."""


class Inventory:
    def __init__(self) -> None:
        self._known: defaultdict[tuple[str, GroupKind], dict[str, KnownObject]] = defaultdict(dict)

    def __len__(self) -> int:
        return sum(map(len, self._known.values()))

    def restore(self, stub: Stub) -> None:
        known = KnownObject(encode_stub(stub), stub.namespace, stub.selector, explains_only(stub.metadata))
        self._known[stub.cluster, stub.group_kind][stub.metadata.uid] = known

    def kinds(self, cluster: str) -> list[GroupKind]:
        return [group_kind for (name, group_kind), known in self._known.items() if name == cluster and known]

    def get(self, cluster: str, group_kind: GroupKind, uid: str) -> KnownObject | None:
        return self._known[cluster, group_kind].get(uid)

    def uids(self, cluster: str, group_kind: GroupKind, namespace: str) -> set[str]:
        """Gives the uids of the known objects in that namespace, or in all if it is empty."""
        return set(self.missing(cluster, group_kind, namespace, ()))

    def missing(
        self, cluster: str, group_kind: GroupKind, namespace: str, listed: Collection[str]
    ) -> dict[str, KnownObject]:
        """Gives, by uid, the known objects of that namespace (or of all, if it is empty) that were not listed."""
        known = self._known[cluster, group_kind]
        return {uid: held for uid, held in known.items() if uid not in listed and namespace in ("", held.namespace)}

    def note(self, cluster: str, selector: str, event: WatchEvent) -> Observation:
        whole, known = event.metadata, self._known[cluster, event.group_kind]
        api_version, controller = event.api_version, whole.controller
        if event.cloudpods:
            api_version, controller = cloudpods.API_VERSION, cloudpods.server_of(event)
        kept = Metadata(
            name=whole.name,
            generate_name=whole.own_prefix,
            namespace=whole.namespace,
            uid=whole.uid,
            creation_timestamp=whole.creation_timestamp,
            labels=whole.labels,
            annotations={name: whole.annotations[name] for name in _KEPT_ANNOTATIONS if name in whole.annotations},
            owner_references=[controller] if controller else [],
        )
        stub = Stub(STUB_FORMAT, cluster, selector, api_version, event.group_kind[1], kept)
        if event.deleted:
            known.pop(whole.uid, None)
            return Observation(event, stub.key(), None)
        stored, held = encode_stub(stub), known.get(whole.uid)
        is_stored = held is not None and held.stored == stored
        if not (held and is_stored):
            held = known[whole.uid] = KnownObject(stored, stub.namespace, selector, explains_only(whole))
        held.version = str(whole.resource_version)
        return Observation(event, stub.key(), None if is_stored else stored, held)


def deletion(known: KnownObject) -> WatchEvent:
    """Builds the DELETED event that a watch missed.

    The event has the last version that was announced, which the engine accepts once more for a deletion. After a
    restart that version is unknown, so the event has none and its place in the topic orders it. The list's own version
    cannot be used, because it would be too low in a cluster that was rebuilt.
    """
    stub = _stub(known.stored)
    stub.metadata.resource_version = known.version
    return deletion_of(stub)


def deletion_of(stub: Stub) -> WatchEvent:
    if stub.group_kind in cloudpods.RESOURCES:
        return cloudpods.deletion(stub.group_kind, stub.metadata)
    whole = {"apiVersion": stub.api_version, "kind": stub.kind, "metadata": stub.metadata}
    return cast(WatchEvent, decode(msgspec.json.encode({"type": "DELETED", "object": whole}))[0])
