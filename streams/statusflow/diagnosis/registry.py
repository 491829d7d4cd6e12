"""Finds all rules, orders them by their dependencies, and indexes what they declare."""

import operator
import pkgutil
from collections.abc import Sequence
from functools import cache, reduce
from graphlib import TopologicalSorter
from importlib import import_module
from typing import Any, TypeVar

import msgspec

from statusflow.diagnosis import errors_in_rules, rules
from statusflow.diagnosis.inputs import Part, Reference, Related, Search
from statusflow.diagnosis.rule import Input, Rule
from statusflow.ingest.events import GroupKind, WatchEvent
from statusflow.kinds.children.facts import NO_NEWS, ChildFacts
from statusflow.kinds.declaration import POD, Kind, Reads

F = TypeVar("F", bound=ChildFacts)


def _in_order(found: Sequence[Rule[Any]]) -> list[Rule[Any]]:
    """Sorts the rules so that each follows its `after`. Rules that read the health follow those that decide it."""
    ordered = TopologicalSorter({rule: rule.after for rule in found}).static_order()
    return sorted(ordered, key=_needs_the_health)


def _needs_the_health(rule: Rule[Any]) -> bool:
    return Input.HEALTH in rule.consults or Input.UNWELL in rule.consults or any(map(_needs_the_health, rule.after))


RULES = _in_order(
    [import_module(module.name).RULE for module in pkgutil.iter_modules(rules.__path__, f"{rules.__name__}.")]
)
_PARTS = list(dict.fromkeys(part for rule in RULES for part in rule.reads))
_HOPS = list(dict.fromkeys(hop for rule in RULES for hop in rule.follows))

READ_FOR_OTHERS = frozenset(kind for part in _PARTS for kind in part.kinds) - {POD}
"""The kinds whose objects hold their parts in a link to themselves. A Pod's parts are in what it tells its owners."""
_PARTS_BY_KIND = {kind: [part for part in _PARTS if kind in part.kinds] for one in _PARTS for kind in one.kinds}
_PARTS_BY_NAME = {name: part for part in _PARTS for name in (part.name, NO_NEWS + part.name)}
_HOPS_BY_SOURCE = {one.source: [other for other in _HOPS if other.source == one.source] for one in _HOPS}
# Most events are about healthy Pods. These lists let such an event skip every `only_for` test.
_PARTS_WHILE_WELL = {kind: [one for one in parts if not one.only_for] for kind, parts in _PARTS_BY_KIND.items()}
_HOPS_WHILE_WELL = {kind: [one for one in hops if not one.only_for] for kind, hops in _HOPS_BY_SOURCE.items()}


def _read_of(kind: GroupKind) -> Reads:
    readers: list[Part[Any] | Reference | Search] = [*_PARTS_BY_KIND.get(kind, ()), *_HOPS_BY_SOURCE.get(kind, ())]
    return reduce(operator.or_, (reader.fields for reader in readers))


# This is computed in advance, because the collector needs it for each event that it sends.
_FIELDS_BY_KIND = {kind: _read_of(kind) for kind in (*_PARTS_BY_KIND, *_HOPS_BY_SOURCE)}
_NO_FIELDS = Reads()


def parts_of(group_kind: GroupKind) -> Sequence[Part[Any]]:
    return _PARTS_BY_KIND.get(group_kind, ())


def parts_to_read(group_kind: GroupKind, facts: ChildFacts) -> Sequence[Part[Any]]:
    if not facts.may_be_in_trouble:
        return _PARTS_WHILE_WELL.get(group_kind, ())
    return [part for part in parts_of(group_kind) if not part.only_for or part.only_for(facts)]


def parts_in(facts: ChildFacts) -> list[Part[Any]]:
    """Returns the parts that the facts hold. A stored part that no rule declares any more is ignored."""
    return [_PARTS_BY_NAME[name] for name in facts.parts or () if name in _PARTS_BY_NAME]


def fields_of(group_kind: GroupKind) -> Reads:
    """Returns the fields that the rules read from a kind, in addition to those in the kind's own declaration."""
    return _FIELDS_BY_KIND.get(group_kind, _NO_FIELDS)


def used_by(event: WatchEvent, kind: Kind, facts: ChildFacts | None = None) -> list[tuple[GroupKind, str]]:
    """Returns the kinds and names of the objects that this object depends on, according to its kind and the rules.

    Without `facts`, it returns every object that it could depend on.
    """
    used = list(kind.uses(event)) if kind.uses else []
    hops = _HOPS_BY_SOURCE if not facts or facts.may_be_in_trouble else _HOPS_WHILE_WELL
    for hop in hops.get(event.group_kind, ()):
        if hop.only_for and facts and not hop.only_for(facts):
            continue
        if isinstance(hop, Search):
            used += map(hop.part.search_name, hop.keys(event))
        else:
            for name in hop.names(event):
                used.append((hop.target, name))
    return used


def follow_parts(facts: ChildFacts, earlier: ChildFacts | None, time: float) -> None:
    """Lets each part carry state over from the previous version, if there is one."""
    for part in parts_in(facts):
        if part.following and facts.parts:
            value = part.following(read := part.of(facts), part.of(earlier) if earlier else None, time)
            if value == read:
                continue
            others = {name: packed for name, packed in facts.parts.items() if name.removeprefix(NO_NEWS) != part.name}
            facts.parts = {**others, part.stored_name(value): msgspec.msgpack.encode(value)}


def joined(facts: F, related: Related) -> F:
    """Returns the facts with everything that the rules' joins add."""
    result = msgspec.structs.replace(facts)
    for rule, apply in _joins_of(type(facts)):
        try:
            apply(result, related)
        except Exception as error:
            result.causes += (errors_in_rules.as_finding(rule, error),)
    return facts if result == facts else result


@cache
def _joins_of(facts: type) -> list[tuple[str, Any]]:
    return [(rule.name, join.apply) for rule in RULES for join in rule.joins if issubclass(facts, join.of)]
