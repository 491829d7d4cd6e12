"""All rules, in an order that follows from what each needs, and all that they declare."""

import pkgutil
from collections.abc import Sequence
from copy import copy
from functools import cache
from graphlib import TopologicalSorter
from importlib import import_module
from typing import Any, TypeVar

from statusflow.diagnosis import errors_in_rules, rules
from statusflow.diagnosis.inputs import Part, Related
from statusflow.diagnosis.rule import Input, Rule
from statusflow.ingest.events import GroupKind, WatchEvent
from statusflow.kinds.children.facts import ChildFacts
from statusflow.kinds.declaration import Kind, Reads

F = TypeVar("F", bound=ChildFacts)


def _in_order(found: Sequence[Rule[Any]]) -> list[Rule[Any]]:
    """Each rule follows those that it runs after. The rules that explain the health follow all that decide it."""
    ordered = TopologicalSorter({rule: rule.after for rule in found}).static_order()
    return sorted(ordered, key=_needs_the_health)


def _needs_the_health(rule: Rule[Any]) -> bool:
    return Input.HEALTH in rule.consults or Input.UNWELL in rule.consults or any(map(_needs_the_health, rule.after))


RULES = _in_order(
    [import_module(module.name).RULE for module in pkgutil.iter_modules(rules.__path__, f"{rules.__name__}.")]
)
_PARTS = [part for rule in RULES for part in rule.reads]
_REFERENCES = [reference for rule in RULES for reference in rule.follows]

REFERENCED_KINDS = frozenset(reference.target for reference in _REFERENCES)
_PARTS_BY_KIND = {kind: [part for part in _PARTS if part.kind == kind] for kind in {part.kind for part in _PARTS}}
_REFERENCES_BY_SOURCE = {
    one.source: [other for other in _REFERENCES if other.source == one.source] for one in _REFERENCES
}


def parts_of(group_kind: GroupKind) -> Sequence[Part[Any]]:
    return _PARTS_BY_KIND.get(group_kind, ())


def fields_of(group_kind: GroupKind) -> Reads:
    """All that the rules read of a kind, beside what the kind's own declaration does."""
    fields = Reads()
    for part in parts_of(group_kind):
        fields |= part.fields
    for reference in _REFERENCES_BY_SOURCE.get(group_kind, ()):
        fields |= reference.fields
    return fields


def used_by(event: WatchEvent, kind: Kind) -> list[tuple[GroupKind, str]]:
    """The objects that its kind or a rule says that it depends on, by name."""
    references = _REFERENCES_BY_SOURCE.get(event.group_kind, ())
    followed = [(reference.target, name) for reference in references for name in reference.names(event)]
    return [*kind.uses(event), *followed] if kind.uses else followed


def joined(facts: F, related: Related) -> F:
    """The facts with all that the rules' joins add."""
    result = copy(facts)
    for rule, apply in _joins_of(type(facts)):
        try:
            apply(result, related)
        except Exception as error:
            result.causes += (errors_in_rules.as_finding(rule, error),)
    return facts if result == facts else result


@cache
def _joins_of(facts: type) -> list[tuple[str, Any]]:
    return [(rule.name, join.apply) for rule in RULES for join in rule.joins if issubclass(facts, join.of)]
