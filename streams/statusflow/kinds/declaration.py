"""The form in which a kind is declared: one value with all that statusflow knows of it."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import KW_ONLY, dataclass, fields
from enum import Enum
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

    BY_NAMESPACE = "with its namespace; by itself if it has none"
    BY_ITSELF = "by itself, and its children are copied there from their namespaces"
    AS_NAMESPACE = "with the namespace that has its name"
    BY_GROUP = "with all of its API group in the cluster"


@dataclass(frozen=True)
class ChildRule:
    """Which objects of one kind explain a root of the declaring kind.

    Of a Pod, `parent`, `when` and the tests of a `Kind` see only the namespace, the labels and the owners.
    """

    kind: GroupKind
    _: KW_ONLY
    label: str | None = None
    """Its value is the root's name, or its uid if its kind is `named_by_uid`."""
    parent: Callable[[WatchEvent], str | None] | None = None
    """Or this gives it. With neither, the root is the child's controller."""
    facts: type[ChildFacts] | None = None
    """What is read of such a child. By default, what its kind tells any controller."""
    when: Test | None = None
    replaces_controller: bool = False
    """The child then tells its controller nothing. Of several such rules the first that fits counts."""


def workloads_of(owner_kind: GroupKind) -> ChildRule:
    """For a kind that owns Kueue's Workloads without being their controller."""

    def owner(event: WatchEvent) -> str | None:
        return next((found.name for found in event.metadata.owner_references if found.group_kind == owner_kind), None)

    return ChildRule(WORKLOAD, parent=owner)


def starts_runs(kind: str) -> bool:
    """A CronJob and the like, whose runs each stand alone. Such kinds are many, and their names give them away."""
    return "Cron" in kind or kind.startswith("Scheduled") or kind.endswith(("Schedule", "ScaledJob"))


def controlled_by(event: WatchEvent, kinds: Iterable[GroupKind]) -> bool:
    controller = event.metadata.controller
    return controller is not None and controller.group_kind in kinds


@dataclass(frozen=True, eq=False)
class Reads:
    """The `Fields` structs with which a kind's spec and status are read, and the annotations that are looked at.

    `collect` and `feed` send nothing else, apart from the metadata, the images and the like that tell what changed,
    and what the conventions look at if the kind has no resolver.
    """

    spec: Sequence[type] = ()
    status: Sequence[type] = ()
    annotations: Sequence[str] = ()
    whole: Sequence[type] = ()
    """Structs with which the whole object is read, for fields that are in neither its spec nor its status."""

    def __or__(self, other: "Reads") -> "Reads":
        return Reads(*((*getattr(self, field.name), *getattr(other, field.name)) for field in fields(self)))


@dataclass(frozen=True)
class Kind:
    group_kind: GroupKind
    resolver: Resolver[Any, Any] | None = None
    """Without one, a root of this kind is judged by convention."""
    _: KW_ONLY
    reads: Reads = Reads()
    """All that its resolver, its facts and its activity read."""

    # What explains it.
    children: Sequence[ChildRule] = ()
    """Beyond the Pods and ReplicaSets that it controls."""
    indexes: Sequence[Index[Any]] = ()
    """Those in which its resolver looks its children up."""
    own_facts: type[ChildFacts] | None = None
    """As a root it is also its own child, with these facts."""
    uses: Callable[[WatchEvent], Iterable[tuple[GroupKind, str]]] | None = None
    """The objects that it depends on, by name. The children of those count as its own."""

    # What it explains.
    tells_controller: type[ChildFacts] | None = None
    """The facts that it gives a controller of any kind, and through it the owners above."""
    is_shared: bool = False
    """Any namespace may use it, so every partition gets a copy of what the rules read of it."""

    # How it behaves.
    activity: Callable[[WatchEvent], Activity] | None = None
    is_job: bool = False
    """It runs to completion, so it is waiting until a Pod runs."""
    fails_together: bool = False
    """One failed Pod takes the others down, so the first to fail is to blame."""
    replaces_pods: bool = False
    """It answers a failure with new Pods, so no Pod ever shows a crash loop."""
    own_causes_last: bool = False
    """The causes that its resolver gives are mostly consequences, so they follow those of its Pods."""
    borrows_generation: bool = False
    """Its `status.observedGeneration` is copied from a child, and says nothing of its own generation."""
    serves: bool = True
    """Unless it is a job, requests fail while it is unwell. That makes its incidents critical."""
    plumbing: bool = False
    """It runs no work of its own, so people care for it only when it is unwell."""

    # Which objects get a record.
    is_root: Test | None = None
    """By default all, but for those that some kind calls its parts."""
    parts: Test | None = None
    """Objects of any kind that its platform makes for a root. They get no record of their own."""
    always_root: bool = False
    only_if: Test | None = None
    """Makes this a second declaration of its kind, whose resolver and `is_root` take the objects that pass."""

    # Where it is kept.
    sharding: Sharding = Sharding.BY_NAMESPACE
    named_by_uid: bool = False
    """Others refer to it by uid, so it has no namesakes."""
    renamable: bool = False
    """Its uid stands in for its name in the keys of the public topics, too."""

    # How it is watched.
    watched: bool = True
    """By `collect` and `live`, unless the user chooses kinds. The shipped role allows it."""
    field_selector: str = ""
    """Only the objects that match are of use."""
    background: bool = False
    """Workloads of any kind are judged in its light, so it is listed before them."""
    listed_after: Sequence[GroupKind] = ()
    """The kinds, beside those of its children, in whose light it is judged."""
    is_optional: bool = False
    """Where the role does not allow it, statusflow says less, and that is no fault."""
    only_metadata: bool = False
    """The API server is asked for its metadata alone."""
    short_names: Sequence[str] = ()
    plural: str = ""
    """Of its resource in the API, if adding s or es does not give it."""

    @property
    def resource_name(self) -> str:
        singular = self.group_kind[1].lower()
        return self.plural or singular + ("es" if singular.endswith("s") else "s")
