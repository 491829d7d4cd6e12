"""Routes decide which receivers are told of which tops."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property

import msgspec

from statusflow.incidents.grouping import id_of
from statusflow.incidents.troubles import TroublePeriod
from statusflow.records.entries import Entry
from statusflow.records.filters import Filter

SEVERITIES = ("critical", "warning")


@dataclass(frozen=True)
class Route:
    match: Filter
    to: Collection[str]
    otherwise: bool = False
    """The route applies only to tops that no other route matches."""
    severities: Collection[str] = SEVERITIES


@dataclass(frozen=True)
class Routes:
    routes: Sequence[Route]
    always: frozenset[str]
    """The receivers that hear of everything."""
    last_resort: frozenset[str] = frozenset()
    """The receivers of the tops that no route matches."""

    @cached_property
    def digest(self) -> str:
        matches = (
            f"{one.match.model_dump_json(exclude_defaults=True)}{sorted(one.to)}{one.otherwise}{one.severities}"
            for one in self.routes
        )
        return id_of(*matches)

    def receivers_of(self, entry: Entry, trouble: TroublePeriod | None) -> frozenset[str]:
        if trouble:
            # As it was then: a Job that failed and is gone still fits `health = "Failed"`.
            root = trouble.root
            nodes = [cause.node for cause in (*root.causes, trouble.loss) if cause and cause.node]
            entry = msgspec.structs.replace(entry, health=root.health, status=root.status, nodes=(*entry.nodes, *nodes))
        fitting = [route for route in self.routes if route.match.select([entry])]
        fitting = [route for route in fitting if not trouble or trouble.severity in route.severities]
        chosen = [route for route in fitting if not route.otherwise] or fitting
        return self.always.union(*(route.to for route in chosen)) or self.last_resort
