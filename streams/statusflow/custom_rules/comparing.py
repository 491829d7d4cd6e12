"""Compares the changes that two sets of rules give for each root of one recording."""

import difflib
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import msgspec

from statusflow.engine.local import LocalEngine, Published

Json = dict[str, Any]

FINAL = "final"
"""Stands in for an event's type: the root's last record, which can change without an event."""

# Ids and counters follow from these, and would make every step differ after the first that does.
_COMPARED = ("status", "health", "reason", "message", "causes", "details", "milestone", "revision", "percent")


class Run:
    """The steps of each root under one set of rules."""

    def __init__(self, engine: LocalEngine) -> None:
        self.engine = engine
        self.resources: dict[tuple[str, str], Json] = {}
        self.steps: defaultdict[tuple[str, str], list[bytes]] = defaultdict(list)

    def note(self, published: Published) -> None:
        for change in published.changes:
            event = msgspec.json.decode(change)
            self._add(event["type"], event["time"], event["data"])

    def finish(self) -> None:
        self.note(self.engine.finish())
        for record in self.engine.current.values():
            self._add(FINAL, None, msgspec.to_builtins(record))

    def _add(self, type: str, time: str | None, data: Json) -> None:
        resource = data["resource"]
        root = resource["cluster"], resource["uid"]
        self.resources[root] = resource
        step = {"type": type, "time": time, **{name: data[name] for name in _COMPARED if name in data}}
        self.steps[root].append(msgspec.json.encode(step, order="sorted"))


@dataclass(frozen=True)
class Difference:
    resource: Json
    base: list[bytes]
    new: list[bytes]

    def marked(self) -> Iterator[tuple[str, Json]]:
        """Yields each step with a mark: `-` if only the base has it, `+` if only the new rules do, or else a space."""
        for how, start, end, new_start, new_end in difflib.SequenceMatcher(None, self.base, self.new).get_opcodes():
            yield from ((" " if how == "equal" else "-", msgspec.json.decode(step)) for step in self.base[start:end])
            if how != "equal":
                yield from (("+", msgspec.json.decode(step)) for step in self.new[new_start:new_end])


def differences(base: Run, new: Run) -> list[Difference]:
    found = [
        Difference(resource, base.steps[root], new.steps[root])
        for root, resource in (base.resources | new.resources).items()
        if base.steps[root] != new.steps[root]
    ]
    return sorted(found, key=lambda d: [d.resource[part] for part in ("cluster", "kind", "namespace", "name", "uid")])
