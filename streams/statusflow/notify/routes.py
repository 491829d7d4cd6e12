"""Routes decide which receivers are notified of which tops."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property

from statusflow.incidents.groups import stable_id
from statusflow.incidents.members import SEVERITIES, Member
from statusflow.records.filters import Filter


@dataclass(frozen=True)
class Route:
    match: Filter
    to: Collection[str]
    otherwise: bool = False
    """The route applies only to tops that no other route matches."""
    severities: tuple[str, ...] = SEVERITIES


@dataclass(frozen=True)
class Routes:
    routes: Sequence[Route]
    always: frozenset[str]
    """The receivers that hear of everything."""
    last_resort: frozenset[str] = frozenset()
    """The receivers of the tops that no route matches."""

    @cached_property
    def digest(self) -> str:
        """Returns a hash of the routes. It is stored, and a receiver treats a change of it as a first start.

        Release 0.2 had no severity `info`, so the hash leaves that out, and an upgrade does not change it.
        """
        matches = (
            f"{one.match.model_dump_json(exclude_defaults=True)}{sorted(one.to)}{one.otherwise}{one.severities[:2]}"
            for one in self.routes
        )
        return stable_id(*matches)

    def receivers_of(self, member: Member) -> frozenset[str]:
        if not self.routes:
            return self.always
        entry = member.as_entry()
        possible = [route for route in self.routes if member.severity in route.severities]
        fitting = [route for route in possible if route.match.select([entry])]
        chosen = [route for route in fitting if not route.otherwise] or fitting
        if member.is_blind_spot and not chosen:
            # Somebody must be notified, so it goes to every receiver that could get an incident of that cluster.
            in_cluster = (
                route for route in possible if not entry.cluster or Filter(cluster=route.match.cluster).select([entry])
            )
            chosen = list(in_cluster) or list(self.routes)
        return self.always.union(*(route.to for route in chosen)) or self.last_resort
