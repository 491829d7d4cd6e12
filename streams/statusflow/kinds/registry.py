"""All declared kinds, built in or added by the user, and what follows from them: ownership, order and names."""

import pkgutil
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from importlib import import_module
from typing import Any

import msgspec

from statusflow import kinds
from statusflow._util.memo import Memo
from statusflow.ingest.events import Decoded, GroupKind, WatchEvent
from statusflow.kinds import kubernetes
from statusflow.kinds.children.controllers import ControllerFacts
from statusflow.kinds.children.facts import ChildFacts, PartFacts
from statusflow.kinds.declaration import POD, ChildRule, Kind
from statusflow.kinds.resolver import Resolver

AnyResolver = Resolver[Any, Any]


def _declarations() -> list[Kind]:
    """Kubernetes' own kinds come last, so that a platform's rule for its Pods wins over a guess from their owner."""
    names = [module.name for module in pkgutil.walk_packages(kinds.__path__, f"{kinds.__name__}.")]
    systems = [import_module(name) for name in names if name not in _NOT_SYSTEMS]
    return [kind for module in (*systems, kubernetes) for kind in getattr(module, "KINDS", ())]


_NOT_SYSTEMS = (kubernetes.__name__, f"{kinds.__name__}.names", __name__)

DECLARED = _declarations()
BUILT_IN = {kind.group_kind: kind for kind in DECLARED if not kind.only_if}

CHILD_FACTS = {
    facts
    for kind in DECLARED
    for facts in (kind.own_facts, kind.tells_controller, *(rule.facts for rule in kind.children))
    if facts
} | {ControllerFacts, PartFacts}
"""Every type of facts that can be stored for a child. Users' rules add none."""


class Parent(msgspec.Struct, gc=False):
    """What an object names as its owner."""

    group_kind: GroupKind
    name: str
    uid: str
    """Empty if the owner is found by name."""
    facts: type[ChildFacts] | None
    """None if the object does not explain this owner."""
    is_controller: bool = False


class Registry:
    def __init__(
        self,
        plugins: Mapping[GroupKind, AnyResolver] | None = None,
        pod_labels: Sequence[tuple[str, GroupKind]] = (),
        fingerprint: str = "",
    ) -> None:
        """`pod_labels` are labels whose value names a root of that kind, in the Pod's namespace."""
        self.plugins = plugins or {}
        self.fingerprint = fingerprint
        """Changes whenever the user's rules change."""
        self.kinds = dict(BUILT_IN)
        for variant in (kind for kind in DECLARED if kind.only_if):
            self._amend(variant.group_kind, reads=self.kinds.get(variant.group_kind, _UNDECLARED).reads | variant.reads)
        for group_kind, resolver in self.plugins.items():
            self._amend(group_kind, resolver=resolver, watched=True)
        for key, group_kind in pod_labels:
            known = self.kinds[group_kind].children if group_kind in self.kinds else ()
            facts = next((rule.facts for rule in known if rule.kind == POD), None)
            self._amend(group_kind, children=(*known, ChildRule(POD, label=key, facts=facts)))

        self.resolvers = {
            kind.resolver.name: kind.resolver for kind in (*self.kinds.values(), *DECLARED) if kind.resolver
        }
        self.watched = frozenset(group_kind for group_kind, kind in self.kinds.items() if kind.watched)
        self._variants = {kind.group_kind: kind for kind in DECLARED if kind.only_if}
        self._parts = list(dict.fromkeys(kind.parts for kind in DECLARED if kind.parts))
        self._controller_rules: dict[tuple[GroupKind, GroupKind], ChildRule] = {}
        self._naming_rules: defaultdict[GroupKind, list[tuple[GroupKind, ChildRule]]] = defaultdict(list)
        for kind in self.kinds.values():
            for child_rule in kind.children:
                if child_rule.label or child_rule.parent:
                    self._naming_rules[child_rule.kind].append((kind.group_kind, child_rule))
                else:
                    self._controller_rules[child_rule.kind, kind.group_kind] = child_rule
        self._heights = {group_kind: self._measure(kind) for group_kind, kind in self.kinds.items()}
        self._usual_height = self._measure(_UNDECLARED)
        self.kind = Memo[GroupKind, Kind](
            lambda key: self.kinds.get(key, _UNDECLARED), self.kinds.__contains__, len(self.kinds)
        ).__getitem__
        """Returns the declaration of a group and kind, or the default declaration if it has none."""

    def _amend(self, group_kind: GroupKind, **changes: Any) -> None:
        self.kinds[group_kind] = replace(self.kinds.get(group_kind) or Kind(group_kind, watched=False), **changes)

    def root_resolver(self, event: WatchEvent, *, ruled: bool) -> AnyResolver | None:
        """Returns the object's resolver, or None if it gets no record.

        A kind that is `ruled` by the user always gets one.
        """
        kind = self.kind(event.group_kind)
        if ruled:
            return kind.resolver or kubernetes.RESOLVER
        variant = self._variants.get(event.group_kind)
        if variant and variant.only_if and variant.only_if(event):
            kind = variant
        if kind.is_root and not kind.is_root(event):
            return None
        if not kind.always_root and any(is_part(event) for is_part in self._parts):
            return None
        return kind.resolver or kubernetes.RESOLVER

    def parents(self, event: WatchEvent) -> list[Parent]:
        """Returns the object's controller, followed by each root that the object names in another way."""
        usual = self.kind(event.group_kind).tells_controller
        named: list[Parent] = []
        labels, replaced = event.metadata.labels, False
        for group_kind, rule in self._naming_rules.get(event.group_kind, ()):
            name = labels.get(rule.label) if rule.label else rule.parent and rule.parent(event)
            if name and (not rule.when or rule.when(event)) and not (replaced and rule.replaces_controller):
                named.append(Parent(group_kind, name, "", rule.facts or usual))
                replaced = replaced or rule.replaces_controller

        if controller := event.metadata.controller:
            owner = controller.group_kind
            own_rule = self._controller_rules.get((event.group_kind, owner))
            special = own_rule.facts if own_rule and (not own_rule.when or own_rule.when(event)) else None
            facts = None if replaced else special or usual
            named.insert(0, Parent(owner, controller.name, controller.uid, facts, is_controller=True))
        return named

    def height(self, group_kind: GroupKind) -> int:
        """Returns a number above that of every kind that can explain this one.

        Lower kinds are listed and judged first.
        """
        return self._heights.get(group_kind, self._usual_height)

    def _measure(self, kind: Kind, above: frozenset[GroupKind] = frozenset()) -> int:
        if kind.background:
            return -1
        below = {*(rule.kind for rule in kind.children), *kind.listed_after}
        if not kind.tells_controller:
            below.update(other.group_kind for other in self.kinds.values() if other.tells_controller)
        above |= {kind.group_kind}
        children = (self.kinds.get(child) or Kind(child) for child in below - above)
        return max((1 + self._measure(child, above) for child in children), default=0)

    def children_first(self, items: list[Decoded]) -> list[Decoded]:
        """Sorts listed objects so that children come first.

        A list shows a single moment. If a root's children are known first, the root is reported once instead of once
        for each child.
        """
        if len(items) < 2:
            return items
        listed = [item for item in items if isinstance(item, WatchEvent) and item.listed]
        ordered = iter(sorted(listed, key=lambda event: self.height(event.group_kind)))
        return [next(ordered) if isinstance(item, WatchEvent) and item.listed else item for item in items]


_UNDECLARED = Kind(("", ""))
