"""How a kind is declared. One `Kind` value holds everything that statusflow knows about it."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import KW_ONLY, dataclass, fields
from enum import Enum, auto
from typing import Any

from statusflow.ingest.events import GroupKind, WatchEvent
from statusflow.kinds.activity import Activity
from statusflow.kinds.children.facts import ChildFacts
from statusflow.kinds.children.indexes import Index
from statusflow.kinds.resolver import Resolver

POD = ("", "Pod")
NODE = ("", "Node")
NAMESPACE = ("", "Namespace")
CLAIM = ("", "PersistentVolumeClaim")
SERVICE = ("", "Service")
CONFIG_MAP = ("", "ConfigMap")
EVENT = ("", "Event")
REPLICA_SET = ("apps", "ReplicaSet")
DEPLOYMENT = ("apps", "Deployment")
STATEFUL_SET = ("apps", "StatefulSet")
DAEMON_SET = ("apps", "DaemonSet")
INGRESS = ("networking.k8s.io", "Ingress")
ENDPOINT_SLICE = ("discovery.k8s.io", "EndpointSlice")
RESOURCE_CLAIM = ("resource.k8s.io", "ResourceClaim")
JOB = ("batch", "Job")
WORKLOAD = ("kueue.x-k8s.io", "Workload")

Test = Callable[[WatchEvent], object]


class Sharding(Enum):
    """Which objects are kept together, so that one can be looked up from another."""

    BY_NAMESPACE = auto()
    """An object is kept with its namespace, or alone if it has none."""
    BY_ITSELF = auto()
    """An object is kept alone, and its children are copied to it from their namespaces."""
    AS_NAMESPACE = auto()
    """An object is kept with the namespace that has its name."""
    BY_GROUP = auto()
    """An object is kept with all the objects of its API group in the cluster."""


@dataclass(frozen=True)
class ChildRule:
    """Declares which objects of one kind explain a root of the declaring kind.

    For a Pod, the functions `parent` and `when` and the tests of a `Kind` see only its namespace, labels and owners.
    """

    kind: GroupKind
    _: KW_ONLY
    label: str | None = None
    """The label whose value is the root's name, or the root's uid if its kind is `named_by_uid`."""
    parent: Callable[[WatchEvent], str | None] | None = None
    """Returns the root's name, as an alternative to `label`. If neither is set, the root is the child's controller."""
    facts: type[ChildFacts] | None = None
    """The facts to read from such a child. The default is the `tells_controller` of the child's kind."""
    when: Test | None = None
    replaces_controller: bool = False
    """The child explains this root instead of its controller. If several such rules match, the first one applies."""


def workloads_of(owner_kind: GroupKind) -> ChildRule:
    """Returns the rule for a kind that owns Kueue's Workloads without being their controller."""

    def owner(event: WatchEvent) -> str | None:
        return next((found.name for found in event.metadata.owner_references if found.group_kind == owner_kind), None)

    return ChildRule(WORKLOAD, parent=owner)


def starts_runs(kind: str) -> bool:
    """Returns whether the kind starts independent runs, as a CronJob does. There are many, so the name decides."""
    return "Cron" in kind or kind.startswith("Scheduled") or kind.endswith(("Schedule", "ScaledJob"))


def controlled_by(event: WatchEvent, kinds: Iterable[GroupKind]) -> bool:
    controller = event.metadata.controller
    return controller is not None and controller.group_kind in kinds


@dataclass(frozen=True, eq=False)
class Reads:
    """The `Fields` structs that read a kind's spec and status, and the annotations that are looked at.

    `collect` and `feed` send only these fields. They add the metadata, the values that show what changed (such as
    images), and the fields that the conventions look at if the kind has no resolver.
    """

    spec: Sequence[type] = ()
    status: Sequence[type] = ()
    annotations: Sequence[str] = ()
    whole: Sequence[type] = ()
    """Structs that read the whole object, for fields outside its spec and status."""

    def __or__(self, other: "Reads") -> "Reads":
        return Reads(*((*getattr(self, field.name), *getattr(other, field.name)) for field in fields(self)))


@dataclass(frozen=True)
class Kind:
    group_kind: GroupKind
    resolver: Resolver[Any, Any] | None = None
    """If this is None, a root of this kind is judged by convention."""
    _: KW_ONLY
    reads: Reads = Reads()
    """Every field that the kind's resolver, facts and activity read."""

    # What explains it.
    children: Sequence[ChildRule] = ()
    """Its children, in addition to the Pods and ReplicaSets that it controls."""
    indexes: Sequence[Index[Any]] = ()
    """The indexes in which the resolver looks up children."""
    own_facts: type[ChildFacts] | None = None
    """If this is set, a root of this kind is also its own child, with these facts."""
    uses: Callable[[WatchEvent], Iterable[tuple[GroupKind, str]]] | None = None
    """Returns the objects that the root depends on, by name. Their children count as the root's own."""

    # What it explains.
    tells_controller: type[ChildFacts] | None = None
    """The facts that an object gives to its controller, of whatever kind, and to the owners above that."""
    is_shared: bool = False
    """Any namespace may refer to such an object, so every partition gets a copy of what the rules read from it."""

    # How it behaves.
    activity: Callable[[WatchEvent], Activity] | None = None
    is_job: bool = False
    """The kind runs to completion, so it counts as waiting until a Pod runs."""
    fails_together: bool = False
    """One failed Pod takes the others down, so the first to fail is to blame."""
    replaces_pods: bool = False
    """Its controller replaces failed Pods, so no single Pod shows a crash loop."""
    own_causes_last: bool = False
    """The causes that its resolver gives are mostly consequences, so they follow those of its Pods."""
    borrows_generation: bool = False
    """Its `status.observedGeneration` is copied from a child, and says nothing about its own generation."""
    serves: bool = True
    """Requests fail while it is down, which makes its incidents critical. This is ignored for a job."""
    plumbing: bool = False
    """It runs no work of its own, so it is of interest only while it is unhealthy."""

    # Which objects get a record.
    is_root: Test | None = None
    """Tests whether an object gets a record. By default all do, except those that some kind's `parts` accepts."""
    parts: Test | None = None
    """Tests whether an object of any kind was created by this platform for a root. Such objects get no record."""
    always_root: bool = False
    only_if: Test | None = None
    """Makes this a second declaration of its kind.

    Its resolver and `is_root` apply to the objects that pass the test.
    """

    # Where it is kept.
    sharding: Sharding = Sharding.BY_NAMESPACE
    named_by_uid: bool = False
    """Other objects refer to it by uid, so two objects with the same name never replace each other."""
    renamable: bool = False
    """Its uid also replaces its name in the keys of the public topics."""

    # How it is watched.
    watched: bool = True
    """`collect` and `live` watch it unless the user chooses the kinds. The shipped role allows that."""
    field_selector: str = ""
    """The watch asks only for the objects that match this selector."""
    background: bool = False
    """It can explain workloads of any kind, so it is listed before them."""
    listed_after: Sequence[GroupKind] = ()
    """Further kinds that explain it, besides those of its children. They are listed before it."""
    is_optional: bool = False
    """If the role does not allow watching it, statusflow explains less, but does not treat that as an error."""
    only_metadata: bool = False
    """The watch asks the API server only for its metadata."""
    short_names: Sequence[str] = ()
    plural: str = ""
    """The name of its API resource, if that is not the kind with "s" or "es" added."""

    @property
    def resource_name(self) -> str:
        singular = self.group_kind[1].lower()
        return self.plural or singular + ("es" if singular.endswith("s") else "s")
