"""Which roots a reader asks for. The docstrings of `Filter`'s fields are also those of the API's parameters."""

from collections.abc import Callable, Collection, Sequence
from operator import attrgetter
from typing import Annotated, Any
from urllib.parse import unquote

from pydantic import BaseModel, ConfigDict, Field

from statusflow.kinds.declaration import NODE, POD
from statusflow.kinds.names import names_kind
from statusflow.model.health import Health
from statusflow.records.entries import Entry

NOT_DELETED = tuple(health for health in Health if health is not Health.DELETED)

_HEALTHS = {health.casefold(): health for health in Health}


class Filter(BaseModel):
    """A root must fit every parameter that is given, and any one value of a repeated parameter."""

    # A misspelt filter that was ignored would give a plausible, wrong answer.
    model_config = ConfigDict(frozen=True, extra="forbid", use_attribute_docstrings=True)

    cluster: list[str] = []
    """Only these clusters."""
    group: list[str] = []
    """Only these API groups; empty for the core group."""
    kind: list[str] = []
    """Only these kinds, as kubectl names them: Deployment, deployments, deploy or deployments.apps."""
    namespace: list[str] = []
    """Only these namespaces; empty for cluster-scoped roots."""
    name: list[str] = []
    """Only these names."""
    uid: list[str] = []
    """Only these uids."""
    health: list[Health] = []
    """Only these healths. Without it or `uid`, a list leaves out Deleted."""
    status: list[str] = []
    """Only these statuses."""
    label: list[Annotated[str, Field(pattern="^[^=]+=")]] = []
    """Only roots with one of these labels, each as NAME=VALUE."""
    node: list[str] = []
    """Only roots that list a cause on one of these Nodes, and the Nodes themselves."""
    stuck: bool | None = None
    """Only roots that are stuck, or that are not."""
    flapping: bool | None = None
    """Only roots that are flapping, or that are not."""
    q: str = Field("", max_length=200)
    """Words that must all fit, in any case: a health, KIND/NAME, or text in a root's names, status, reason, message,
    labels or causes."""
    overview: bool = False
    """Leave out parts (`resource.part_of`) and healthy plumbing, but for what another parameter asks for by name."""

    def select(self, entries: Sequence[Entry], default_health: Collection[Health] = ()) -> Sequence[Entry]:
        """Returns the entries that match, in their order.

        `default_health` applies if the filter names no health, and if it is empty every health matches.
        """
        allowed: dict[str, Collection[object]] = {
            "uid": self.uid,
            "name": self.name,
            "stuck": () if self.stuck is None else [self.stuck],
            "flapping": () if self.flapping is None else [self.flapping],
            "namespace": self.namespace,
            "group": self.group,
            "cluster": self.cluster,
            "status": self.status,
            "health": self.health or default_health,
        }
        # One pass for each condition: a comprehension is several times faster than a call for each entry.
        for name, values in allowed.items():
            if values:
                field: Callable[[Entry], Any] = attrgetter(name)
                among = set(values)
                entries = [entry for entry in entries if field(entry) in among]
        if self.kind:
            kinds = {kind for kind in {(entry.group, entry.kind) for entry in entries} if self._names_kind(*kind)}
            entries = [entry for entry in entries if (entry.group, entry.kind) in kinds]
        if labels := set(self.label):
            entries = [entry for entry in entries if not labels.isdisjoint(entry.labels)]
        if nodes := set(self.node):
            entries = [entry for entry in entries if not nodes.isdisjoint(entry.nodes)]
        for word in set(self.q.casefold().split()):
            entries = _search(entries, word)
        return self.overview_of(entries) if self.overview else entries

    def overview_of(self, entries: Sequence[Entry]) -> Sequence[Entry]:
        """Returns those of the selected entries that an overview shows."""
        if self.kind or self.name or self.uid:
            return entries
        words = self.names_sought
        if not (words or self.node):
            return [entry for entry in entries if not entry.minor]
        return [
            entry
            for entry in entries
            if not entry.minor
            or ((entry.group, entry.kind) == NODE and entry.name in self.node)
            or any(word in entry.name.casefold() for word in words)
        ]

    @property
    def names_sought(self) -> set[str]:
        """A search puts roots with exactly these names first."""
        return {word.rpartition("/")[2] for word in self.q.casefold().split()} - {""}

    def may_fit(self, key: str) -> bool:
        """Returns False if this key of `current` shows that its record cannot match, so that it need not be decoded."""
        if not (self.cluster or self.namespace or self.kind):
            return True
        cluster, group, kind, namespace, *_ = _segments(key)
        return (
            (not self.cluster or cluster in self.cluster)
            and (not self.namespace or namespace in self.namespace)
            and (not self.kind or self._names_kind(group, kind))
        )

    def _names_kind(self, group: str, kind: str) -> bool:
        return any(names_kind(typed, group, kind) for typed in self.kind)


class NameFilter(Filter):
    """A filter for the command line, where a root's uid may stand in place of its name."""

    name_or_uid: str

    def select(self, entries: Sequence[Entry], default_health: Collection[Health] = ()) -> Sequence[Entry]:
        named = [entry for entry in entries if self.name_or_uid in (entry.name, entry.uid)]
        return super().select(named, default_health)

    def overview_of(self, entries: Sequence[Entry]) -> Sequence[Entry]:
        return entries

    def may_fit(self, key: str) -> bool:
        name, uid = _segments(key)[4:6]
        # The key of what can be renamed, as an llm can, holds its uid twice and tells nothing of its name.
        return (self.name_or_uid in (name, uid) or name == uid) and super().may_fit(key)


def _search(entries: Sequence[Entry], word: str) -> list[Entry]:
    health = _HEALTHS.get(word)
    if health is Health.HEALTHY:
        # As text it would find each Unhealthy probe, and each Degraded root whose own system calls it Healthy.
        return [entry for entry in entries if entry.health is health or word in entry.name.casefold()]
    if health:
        return [entry for entry in entries if entry.health is health or word in entry.text]
    typed, slash, name = word.partition("/")
    if not slash:
        return [entry for entry in entries if word in entry.text]
    kinds = {kind for kind in {(entry.group, entry.kind) for entry in entries} if names_kind(typed, *kind)}
    is_pod = names_kind(typed, *POD)
    return [
        entry
        for entry in entries
        if word in entry.text
        or ((entry.group, entry.kind) in kinds and name in f"{entry.namespace}/{entry.name}".casefold())
        or (is_pod and f" {name}" in entry.text)
        or (name in entry.nodes and names_kind(typed, *NODE))
    ]


def _segments(key: str) -> list[str]:
    """Splits a key into cluster, group, kind, namespace, name and uid. Parts that a foreign key lacks are empty."""
    segments = f"{key}/////".split("/")
    return list(map(unquote, segments)) if "%" in key else segments
