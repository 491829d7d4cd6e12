"""Indexes the objects that the rules' searches can find. A search is stored as an address."""

import bisect
from collections.abc import Sequence

from statusflow.diagnosis.inputs import ANY, MAX_FOUND
from statusflow.diagnosis.registry import parts_in
from statusflow.engine.state import keys
from statusflow.engine.state.facts import Fact
from statusflow.engine.state.keys import Address
from statusflow.engine.state.rows import ObjectRow


def searches_for(fact: Fact) -> list[Address]:
    """Returns the searches that find this object."""
    facts = fact.own_facts
    if not (facts and facts.parts) or fact.version.deleted:
        return []
    (*_, namespace, name), found = keys.path_of(fact.address), []
    for part in parts_in(facts):
        if part.key and (key := part.key(name, part.of(facts))) is not None:
            group_kind, searched = part.search_name(key)
            found.append(f"{keys.shard_of(fact.address)}:{keys.join(*group_kind, namespace, searched)}")
    return found


def _order(row: ObjectRow) -> tuple[Address, str]:
    return row.fact.address, row.fact.uid


class Findable(dict[Address, list[ObjectRow]]):
    def file(self, row: ObjectRow) -> None:
        for search in searches_for(row.fact):
            if rows := self.get(search):
                bisect.insort(rows, row, key=_order)
            else:
                self[search] = [row]

    def unfile(self, row: ObjectRow) -> None:
        for search in searches_for(row.fact):
            rows = self[search]
            del rows[bisect.bisect_left(rows, _order(row), key=_order)]
            if not rows:
                del self[search]

    def found_by(self, search: Address) -> Sequence[ObjectRow]:
        return self[search][:MAX_FOUND] if search in self else ()

    def changed_by(self, fact: Fact) -> list[Address]:
        """Returns the searches whose result this object can change. Only the first few matches are in a result."""
        return [search for search in searches_for(fact) if self._changes(search, fact)]

    def _changes(self, search: Address, fact: Fact) -> bool:
        rows = self.get(search, ())
        if search.endswith(f".{ANY}"):
            # Its namesakes do not count, because it may replace them or be replaced.
            return all(row.fact.address == fact.address for row in rows)
        return len(rows) < MAX_FOUND or (fact.address, fact.uid) <= _order(rows[MAX_FOUND - 1])
