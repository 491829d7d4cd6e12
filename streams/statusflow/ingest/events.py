"""The results of decoding an input record: a watch event, something to skip, or something to reject."""

from typing import Any

import msgspec

from statusflow.ingest.fields.lenient import Fields, Int
from statusflow.model.wire import Watches

GroupKind = tuple[str, str]

CLOUDPODS = "cloudpods.org"
NULL = msgspec.Raw(b"null")
BREAK_SECONDS = 60
"""A longer silence between heartbeats is a break. After a shorter one, the watches resume and few times are off."""


def group_of(api_version: str) -> str:
    return api_version.rpartition("/")[0]


def api_version_of(group: str) -> str:
    """Returns an apiVersion for an object whose version is unknown. Only the group is ever read from it."""
    return f"{group}/v1".lstrip("/")


def qualified_name(group_kind: GroupKind) -> str:
    """Returns KIND or KIND.GROUP, which is how a heartbeat names the kinds that are watched."""
    group, kind = group_kind
    return f"{kind}.{group}".rstrip(".")


def group_kind_of(qualified: str) -> GroupKind:
    kind, _, group = qualified.partition(".")
    return group, kind


class OwnerReference(Fields):
    api_version: str = ""
    kind: str = ""
    name: str = ""
    uid: str = ""
    controller: bool = False

    @property
    def group_kind(self) -> GroupKind:
        return group_of(self.api_version), self.kind


class Metadata(Fields):
    name: str = ""
    generate_name: str = ""
    namespace: str = ""
    uid: str = ""
    resource_version: str | int = ""
    generation: Int | None = None
    creation_timestamp: str = ""
    deletion_timestamp: str = ""
    labels: dict[str, str] = {}
    annotations: dict[str, str] = {}
    owner_references: list[OwnerReference] = []
    deletion_grace_period_seconds: Int | None = None
    digests: dict[str, dict[str, Int]] | None = msgspec.field(default=None, name="statusflow.io/digests")
    """In a trimmed object, the digests that replace the omitted fields of its Pod templates."""

    @property
    def own_prefix(self) -> str:
        """Returns the `generateName` if a person chose it. A controller's choice only repeats the owner's name."""
        return self.generate_name if self.generate_name and not self.controller else ""

    @property
    def controller(self) -> OwnerReference | None:
        for owner in self.owner_references:
            if owner.controller:
                return owner
        return None


class _Wrapped(msgspec.Struct, gc=False):
    object: msgspec.Raw


_unwrap = msgspec.json.Decoder(_Wrapped).decode


class WatchEvent(msgspec.Struct, gc=False):
    """One version of one object. `raw`, `spec` and `status` are undecoded JSON: each resolver reads its own part."""

    type: str
    """ADDED, MODIFIED or DELETED."""
    api_version: str
    group_kind: GroupKind
    metadata: Metadata
    spec: msgspec.Raw
    status: msgspec.Raw
    json: msgspec.Raw
    """The object, or the watch event around it. Read `raw`."""
    cluster: str | None = None
    time: float | None = None
    cloudpods: bool = False
    """The object is a Cloudpods database row, and `metadata` was made from its columns."""
    listed: bool = False
    """The object is an item of a list, so its position says nothing about the order of events."""
    epoch: float | None = None
    """When its sender began the list that it comes from or follows."""
    parsed_spec: Any = None
    """Private. It caches a Pod's parsed spec, which several readers need."""
    is_wrapped: bool = False
    """Private. It is True while `json` holds the whole watch event."""

    @property
    def raw(self) -> msgspec.Raw:
        """Returns the whole object.

        It is extracted on demand, because that takes another pass and few readers need it.
        """
        if self.is_wrapped:
            self.json, self.is_wrapped = _unwrap(self.json).object, False
        return self.json

    @property
    def deleted(self) -> bool:
        return self.type == "DELETED"


class Skipped(msgspec.Struct, frozen=True):
    """Input that is well formed, but is not about a resource with a status."""

    reason: str


class Heartbeat(Skipped, frozen=True):
    """A bookmark, which distinguishes a quiet cluster from a sender that has stopped."""

    reason: str = "bookmark"
    cluster: str | None = None
    time: float | None = None
    watching_since: float | None = None
    problem: str | None = None
    watches: list[Watches] | None = None
    """The watches that the heartbeat covers. None means the whole cluster."""


class Rejected(Exception):
    """Input that cannot be used. The message never quotes it, because objects hold secrets."""

    def __init__(self, reason: str, message: str) -> None:
        super().__init__(message)
        self.reason = reason
        self.message = message


Decoded = WatchEvent | Skipped | Rejected
