"""Who is told of which tops."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import msgspec

from statusflow.view.filters import Filter
from statusflow.view.troubles import Trouble


@dataclass(frozen=True)
class Route:
    match: Filter
    to: Collection[str]
    otherwise: bool = False
    """It applies only where no other does."""


@dataclass(frozen=True)
class Routes:
    routes: Sequence[Route]
    always: frozenset[str]
    """The receivers that hear of everything."""

    def receivers_of(self, trouble: Trouble) -> frozenset[str]:
        """As the top was in its trouble: a Job that failed and is gone still fits `health = "Failed"`."""
        root = trouble.root
        nodes = [cause["node"] for cause in (*root["causes"], trouble.loss) if cause and cause.get("node")]
        entry = msgspec.structs.replace(
            trouble.entry, health=root["health"], status=root["status"], nodes=(*trouble.entry.nodes, *nodes)
        )
        fitting = [route for route in self.routes if route.match.select([entry])]
        chosen = [route for route in fitting if not route.otherwise] or fitting
        return self.always.union(*(route.to for route in chosen))
