"""Which roots a reader asks for. The docstrings of `Filter`'s fields are also those of the API's parameters."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from enum import StrEnum
from itertools import chain
from operator import attrgetter
from typing import Annotated
from urllib.parse import unquote

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, WithJsonSchema

from statusflow.kinds.declaration import NODE
from statusflow.kinds.names import names_kind
from statusflow.model.health import Health
from statusflow.model.reasons import Fault
from statusflow.records import search
from statusflow.records.entries import Entry
from statusflow.records.patterns import ANY, NOT, Values, matches

NOT_DELETED = tuple(health for health in Health if health is not Health.DELETED)
SINGLE_VALUED = ("uid", "name", "namespace", "group", "cluster", "status")
"""The filters that take any text, and of which each root has exactly one value. `Entry` has a field of each name."""


def spellings(words: type[StrEnum]) -> list[str]:
    """Returns all that a filter on a closed set of words takes."""
    return [f"{sign}{word}" for sign in ("", NOT) for word in words]


def _one_of(words: type[StrEnum]) -> AfterValidator:
    known = {value.casefold(): value for value in spellings(words)}

    def spell(typed: str) -> str:
        if typed.casefold() not in known:
            raise ValueError(f"Input should be one of {', '.join(words)}. A ! before it excludes it")
        return known[typed.casefold()]

    return AfterValidator(spell)


_Health = Annotated[str, _one_of(Health), WithJsonSchema({"type": "string", "enum": [*spellings(Health)]})]
_Fault = Annotated[str, _one_of(Fault), WithJsonSchema({"type": "string", "enum": [*spellings(Fault)]})]
# A label's name has no wildcard, and there is at most one `!`.
_Label = Annotated[str, Field(pattern="^([^=!*]+=|(![^=!*]+|[^=!*]+!)=([^!]|$))")]


class Filter(BaseModel):
    """A root must fit every parameter that is given, and any one value of a repeated parameter.

    A value that starts with `!` excludes what it fits, whatever the other values say. `*` stands for any text.
    """

    # A misspelt filter that was ignored would give a plausible, wrong answer.
    model_config = ConfigDict(frozen=True, extra="forbid", use_attribute_docstrings=True)

    cluster: list[str] = []
    """Selects the roots of these clusters."""
    group: list[str] = []
    """Selects the roots of these API groups. An empty value stands for the core group."""
    kind: list[str] = []
    """Selects these kinds, written as for kubectl: `Deployment`, `deployments`, `deploy` or `deployments.apps`. A
    pattern is matched against the kind, as in `*Job`. A pattern with a dot is matched against KIND.GROUP, as in
    `*.kubeflow.org`.
    """
    namespace: list[str] = []
    """Selects the roots of these namespaces, such as `ml`, `dev-*` or `!kube-*`. An empty value stands for
    cluster-scoped roots.
    """
    name: list[str] = []
    """Selects the roots with these names."""
    uid: list[str] = []
    """Selects the roots with these uids."""
    health: list[_Health] = []
    """Selects the roots with these healths, in upper or lower case. The list of roots leaves out Deleted unless this
    parameter or `uid` asks for it.
    """
    status: list[str] = []
    """Selects the roots with these statuses."""
    label: list[_Label] = []
    """Selects the roots with these labels, each written as NAME=VALUE. `!NAME=VALUE` and `NAME!=VALUE` exclude. Several
    values of one name are alternatives, and different names must all match. Records hold only the labels that the
    `labels` setting names.
    """
    node: list[str] = []
    """Selects these Nodes, and the roots that have a cause on one of them."""
    fault: list[_Fault] = []
    """Selects the roots whose first cause has one of these faults. A root without a cause has no fault."""
    reason: list[str] = []
    """Selects the roots whose first cause has one of these as its `reason` or its `code`. For example, the code
    `ImagePullFailed` matches both `ErrImagePull` and `ImagePullBackOff`. A root without a cause is matched by its own
    `reason`.
    """
    stuck: bool | None = None
    """Selects the roots that are stuck, or with `false` the others."""
    flapping: bool | None = None
    """Selects the roots that are flapping, or with `false` the others."""
    crashed: bool | None = None
    """Selects the roots with a container that crashed within the last hour and was restarted in place, or with `false`
    the others.
    """
    q: str = Field("", max_length=200)
    """Searches for words that must all match, in upper or lower case. A word can be a health, KIND/NAME, or text in a
    root's names, status, reason, message, labels, flags, causes or recent crash. A number is matched whole, so `gpu-1`
    does not find `gpu-10`.
    """
    overview: bool = False
    """Hides what the status page hides: roots that are part of another root, and healthy supporting objects such as
    Nodes and Services. It does not hide what `kind`, `name`, `uid` or `node` asks for, or a root whose name holds a
    word of `q`.
    """

    def select(self, entries: Sequence[Entry], default_health: Collection[Health] = ()) -> Sequence[Entry]:
        """Returns the entries that match, in their order.

        `default_health` applies if the filter asks for no health, and if it is empty every health matches.
        """
        # One pass for each condition: a comprehension is several times faster than a call for each entry.
        for name in (*SINGLE_VALUED, "fault"):
            if typed := getattr(self, name):
                entries = _by_one(entries, attrgetter(name), Values.of(typed))
        if self.stuck is not None:
            entries = [entry for entry in entries if entry.stuck == self.stuck]
        if self.flapping is not None:
            entries = [entry for entry in entries if entry.flapping == self.flapping]
        if self.crashed is not None:
            entries = [entry for entry in entries if entry.crashed == self.crashed]
        if self.health or default_health:
            healths = self.healths(default_health)
            entries = [entry for entry in entries if entry.health in healths]
        if self.kind:
            kinds = {kind for kind in {(entry.group, entry.kind) for entry in entries} if self.allows_kind(*kind)}
            entries = [entry for entry in entries if (entry.group, entry.kind) in kinds]
        for values in self.labels_by_name().values():
            entries = _by_any(entries, attrgetter("labels"), values)
        if self.node:
            entries = _by_any(entries, attrgetter("nodes"), Values.of(self.node))
        if self.reason:
            entries = _by_any(entries, attrgetter("reasons"), Values.of(self.reason))
        for term in search.terms_of(self.q):
            entries = search.select(entries, term)
        return self.overview_of(entries) if self.overview else entries

    def overview_of(self, entries: Sequence[Entry]) -> Sequence[Entry]:
        """Returns those of the selected entries that an overview shows."""
        if self.asks_by_name:
            return entries
        words, nodes = self.names_sought, Values.of(self.node).wanted
        if not (words or nodes):
            return [entry for entry in entries if not entry.minor]
        return [
            entry
            for entry in entries
            if not entry.minor
            or ((entry.group, entry.kind) == NODE and nodes.fit(entry.name))
            or any(search.holds(entry.name.casefold(), word) for word in words)
        ]

    def healths(self, default: Collection[Health] = ()) -> set[Health]:
        """Returns the healths that match. Exclusions alone are taken from `default`, or from all if that is empty."""
        values = Values.of(self.health)
        return set(filter(values.allow, default if default and not values.wanted else Health))

    def labels_by_name(self) -> dict[str, Values]:
        """Returns the values for each label's name, all as NAME=VALUE."""
        by_name: defaultdict[str, list[str]] = defaultdict(list)
        for label in self.label:
            before, _, value = label.partition("=")
            name, sign = before.strip(NOT), NOT if NOT in before or value.startswith(NOT) else ""
            by_name[name].append(f"{sign}{name}={value.removeprefix(NOT)}")
        return {name: Values.of(labels) for name, labels in by_name.items()}

    def allows_kind(self, group: str, kind: str) -> bool:
        wanted, excluded = Values.of(self.kind)
        return (not wanted or fits_kind(wanted.all, group, kind)) and not fits_kind(excluded.all, group, kind)

    @property
    def asks_by_name(self) -> bool:
        """Tells whether the filter asks for a kind, a name or a uid. Parts and plumbing are then shown too.

        A value that only excludes does not count as asking.
        """
        return any(Values.of(typed).wanted for typed in (self.kind, self.name, self.uid))

    @property
    def names_roots(self) -> bool:
        """Whether it spells out the name or the uid of each root that it wants."""
        return any(Values.of(typed).named for typed in (self.name, self.uid))

    @property
    def names_sought(self) -> set[str]:
        """A search puts roots with exactly these names first."""
        return {word.rpartition("/")[2] for word in search.terms_of(self.q)} - {""}

    def may_fit(self, key: str) -> bool:
        """Returns False if this key of `current` shows that its record cannot match, so that it need not be decoded."""
        if not (self.cluster or self.namespace or self.kind):
            return True
        cluster, group, kind, namespace, *_ = _segments(key)
        return (
            (not self.cluster or Values.of(self.cluster).allow(cluster))
            and (not self.namespace or Values.of(self.namespace).allow(namespace))
            and (not self.kind or self.allows_kind(group, kind))
        )


class NameFilter(Filter):
    """A filter for the command line, where a root's uid may stand in place of its name."""

    names_or_uids: frozenset[str]

    def select(self, entries: Sequence[Entry], default_health: Collection[Health] = ()) -> Sequence[Entry]:
        named = [entry for entry in entries if entry.name in self.names_or_uids or entry.uid in self.names_or_uids]
        return super().select(named, default_health)

    def overview_of(self, entries: Sequence[Entry]) -> Sequence[Entry]:
        return entries

    def may_fit(self, key: str) -> bool:
        name, uid = _segments(key)[4:6]
        # An object that can be renamed, such as an llm, has its uid in place of its name in the key.
        return (name in self.names_or_uids or uid in self.names_or_uids or name == uid) and super().may_fit(key)


def fits_kind(patterns: Iterable[str], group: str, kind: str) -> bool:
    """A wildcard is tried on the kind itself, in any case, and on KIND.GROUP if it has a dot."""
    return any(
        matches(pattern.casefold(), (f"{kind}.{group}" if "." in pattern else kind).casefold())
        if ANY in pattern
        else names_kind(pattern, group, kind)
        for pattern in patterns
    )


def _by_one(entries: Sequence[Entry], field: Callable[[Entry], str], values: Values) -> Sequence[Entry]:
    for patterns, keeps in ((values.wanted, True), (values.excluded, False)):
        if patterns:
            fitting = patterns.among(map(field, entries))
            entries = [entry for entry in entries if (field(entry) in fitting) is keeps]
    return entries


def _by_any(entries: Sequence[Entry], field: Callable[[Entry], Iterable[str]], values: Values) -> Sequence[Entry]:
    """Filters by a field with several texts. One matching text is enough to select an entry, or to exclude it."""
    for patterns, keeps in ((values.wanted, True), (values.excluded, False)):
        if patterns:
            fitting = patterns.among(chain.from_iterable(map(field, entries)))
            entries = [entry for entry in entries if fitting.isdisjoint(field(entry)) is not keeps]
    return entries


def _segments(key: str) -> list[str]:
    """Splits a key into cluster, group, kind, namespace, name and uid. Parts that a foreign key lacks are empty."""
    segments = f"{key}/////".split("/")
    return list(map(unquote, segments)) if "%" in key else segments
