"""The Gateway API's routes. Each Gateway's controller writes its own report on a route, under `status.parents`."""

import msgspec

from statusflow.ingest.events import WatchEvent
from statusflow.ingest.fields.lenient import Fields, Int, Reader
from statusflow.kinds.conditions import Condition, find
from statusflow.kinds.declaration import Kind, Reads
from statusflow.kinds.kubernetes.words import degraded, healthy, progressing
from statusflow.kinds.resolver import Context, Resolver, Verdict


class _Condition(Condition):
    observed_generation: Int = 0


class _Parent(Fields):
    conditions: list[_Condition] = []


class _Status(Fields):
    parents: list[_Parent] = []


class Route(msgspec.Struct, array_like=True, gc=False):
    refusal: Condition | None
    is_accepted: bool


_status = Reader(_Status)


def read(event: WatchEvent) -> Route:
    """Reads only the newest reports. A controller may leave its report behind when the route leaves its Gateway."""
    reported = [condition for parent in _status(event.status).parents for condition in parent.conditions]
    newest = max((one.observed_generation for one in reported), default=0)
    conditions: list[Condition] = [one for one in reported if one.observed_generation in (0, newest)]
    refusal = find(conditions, "ResolvedRefs", "False") or find(conditions, "Accepted", "False")
    return Route(refusal, find(conditions, "Accepted", "True") is not None)


def resolve(route: Route, context: Context[None]) -> Verdict:
    """Gives a refusal time to pass, because a route is often applied just before its Service.

    A route that no Gateway has reported on is not in use, so it is Healthy.
    """
    if not (refusal := route.refusal):
        return healthy("Accepted" if route.is_accepted else "NoStatus")
    has_lasted = context.clock.has_lasted(refusal.since or 0, context.durations.warning_after)
    return (degraded if has_lasted else progressing)(refusal.reason or f"Not{refusal.type}", refusal.message)


_RESOLVER = Resolver("gateway route", Route, read, resolve)

KINDS = [
    Kind(("gateway.networking.k8s.io", name), _RESOLVER, reads=Reads(status=[_Status]), plumbing=True, is_optional=True)
    for name in ("HTTPRoute", "GRPCRoute")
]
