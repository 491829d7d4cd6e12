"""What travels from `route` to `step`. These types are stored: see `formats` before changing one."""

from sys import intern

import msgspec

from statusflow.engine import keys
from statusflow.resolvers.catalog import AnyChildFacts


class Revision(msgspec.Struct, array_like=True, gc=False):
    """Which version of an object a fact tells of."""

    number: int | None
    """resourceVersion or update_version, if it is an integer."""
    deleted: bool
    received: float
    origin: int
    """Stands for the input topic and partition."""
    offset: int
    stamp: int
    """Stands for the release and the user's rules."""

    def supersedes(self, held: "Revision") -> bool:
        mine: tuple[float, ...]
        theirs: tuple[float, ...]
        if self.number is not None and held.number is not None:
            mine, theirs = (self.number,), (held.number,)
        elif self.origin == held.origin:
            mine, theirs = (self.offset,), (held.offset,)
        else:
            mine, theirs = (self.received, self.origin), (held.received, held.origin)
        # An equal version counts once as a deletion, and once under other rules, so that a relist applies them.
        return mine > theirs or (mine == theirs and not held.deleted and (self.deleted or self.stamp != held.stamp))


class Owner(msgspec.Struct, gc=False):
    kind: str
    name: str


class Resource(msgspec.Struct, gc=False):
    """In its wire form."""

    cluster: str
    group: str
    kind: str
    namespace: str
    name: str
    uid: str
    created: str | None
    owner: Owner | None
    labels: dict[str, str]

    def subject(self) -> str:
        return keys.subject(self.cluster, (self.group, self.kind), self.namespace, self.name, self.uid)

    def record_key(self) -> str:
        return f"{self.subject()}/{keys.join(self.uid)}"

    def row_key(self) -> str:
        return keys.row_key(self.cluster, (self.group, self.kind), self.namespace, self.name, self.uid)


class Root(msgspec.Struct, array_like=True, gc=False):
    resource: Resource
    created: float | None
    revision: Revision
    resolver: str
    facts: bytes
    """MessagePack, in the type that the resolver declares."""


class Child(msgspec.Struct, array_like=True, omit_defaults=True, gc=False):
    kind: str
    namespace: str
    name: str
    uid: str
    created: float | None
    root_uid: str
    """Empty if the root was found by name."""
    revision: Revision
    facts: AnyChildFacts | None
    """In a row, None once nothing but the version is of use."""
    replaced: bool = False
    """In a row: a namesake took its place, and its events are ignored."""
    asked: dict[str, int] | None = None
    """In a row: for each action, the last round in which it was requested for this child."""

    def __post_init__(self) -> None:
        # Siblings have these in common, and a table holds children by the hundred thousand.
        self.kind, self.namespace, self.root_uid = intern(self.kind), intern(self.namespace), intern(self.root_uid)


class Fact(msgspec.Struct, array_like=True, tag=0, gc=False):
    """News for one row: its root, a child, or both. They are applied together and judged once."""

    time: float
    root: Root | None = None
    child: Child | None = None


class ServerFact(Fact, tag=1):
    """News for a Cloudpods server's row, which reports nothing itself. `root` is an llm that runs on the server."""

    server_id: str = ""


class Tick(msgspec.Struct, array_like=True, tag=2, gc=False):
    """Every event received before `time` has reached the row."""

    time: float


def replaces(new: Root | Child, held: Root | Child) -> bool:
    """Of two namesakes the one created later wins; on a tie the one seen later, unless it is seen deleted."""
    if new.created is None or held.created is None or new.created == held.created:
        return not new.revision.deleted
    return new.created > held.created
