"""A Cloudpods llm, which is judged by its server and that server's primary container.

A server does not name its llm. So the llm declares that it `uses` the server, and the server's children are the server
itself and its containers.
"""

from typing import Any, ClassVar, Self

import msgspec

from statusflow.ingest.envelopes.cloudpods import columns
from statusflow.ingest.events import CLOUDPODS, GroupKind, Rejected, WatchEvent
from statusflow.kinds.children.facts import ChildFacts, Children
from statusflow.kinds.declaration import ChildRule, Kind, Sharding
from statusflow.kinds.llm import rules
from statusflow.kinds.resolver import Context, Resolver, Verdict
from statusflow.model.times import parse_time

LLM = (CLOUDPODS, "LLM")
SERVER = (CLOUDPODS, "Server")
CONTAINER = (CLOUDPODS, "Container")

# The llm's row does not include the SKU that says "Dify", so Dify is recognised by the names of its containers.
_DIFY_PARTS = ("postgres", "redis", "api", "worker", "beat", "plugin", "sandbox", "ssrf", "web", "nginx", "weaviate")
_DIFY_SUFFIXES = tuple(f"-{part}" for part in _DIFY_PARTS)


class RowFacts(ChildFacts, tag="cloudpods"):
    """A server or a container."""

    name: str
    status: str
    since: float | None
    hypervisor: str
    restart_count: int

    tells_users: ClassVar[bool] = True

    @classmethod
    def read(cls, event: WatchEvent) -> Self:
        row = columns(event.raw)
        return cls(row.name, row.status, parse_time(row.updated_at), row.hypervisor, row.restart_count)

    def following(self, earlier: Self, time: float) -> Self:
        if self.status == earlier.status:
            self.since = earlier.since
        return self


class _ServerView(msgspec.Struct, gc=False):
    server: RowFacts | None
    primary: RowFacts | None
    lacks_api: bool
    """The server runs Dify, and its API container has not been seen."""


class Llm(msgspec.Struct, array_like=True, gc=False):
    status: str
    updated_at: float | None
    server_id: str
    deployment_id: str


def _gather(children: Children) -> _ServerView:
    rows = list(children)
    server = next((row.facts for row in rows if row.kind == "Server"), None)
    ordered = sorted(
        (row for row in rows if row.kind == "Container"), key=lambda c: (c.created or 0, c.facts.name, c.uid)
    )
    containers: list[RowFacts] = [container.facts for container in ordered]
    dify = any(container.name.endswith(_DIFY_SUFFIXES) for container in containers)
    primary = next((container for container in containers if not dify or container.name.endswith("-api")), None)
    return _ServerView(server, primary, dify and primary is None)


def read(event: WatchEvent) -> Llm:
    row = columns(event.raw)
    return Llm(row.status, parse_time(row.updated_at), row.cmp_id, row.llm_deployment_id)


def resolve(llm: Llm, context: Context[rules.Held]) -> Verdict:
    held = context.memory = context.memory or rules.Held("unknown")
    view = _gather(context.children)
    server, primary = view.server, view.primary
    container_status = primary.status if primary else ""

    if llm.status and llm.status != held.declared:
        held.declared, held.declared_at = llm.status, llm.updated_at
        if llm.status != held.status:
            held.declare(llm.status)

    if server and server.hypervisor == "pod" and not view.lacks_api and not _older_than(view, held.declared_at):
        rule = rules.matching_rule(server.status, container_status)
        held.apply(rule, rules.next_status(held.status, rule), server.status, container_status)

    return held.verdict(
        {
            "server_status": server.status if server else None,
            "primary_container": primary.name if primary else None,
            "primary_container_status": container_status,
            "restart_count": primary.restart_count if primary else 0,
            "declared_status": held.declared,
            "server_id": llm.server_id or None,
            "deployment_id": llm.deployment_id or None,
        }
    )


def _older_than(view: _ServerView, declared_at: float | None) -> bool:
    """Returns whether the server and container are older than the declared status, by the rows' own times.

    A row without a time counts as newer.
    """
    times = [row.since for row in (view.server, view.primary) if row]
    return declared_at is not None and all(time is not None and time < declared_at for time in times)


def _server_of_llm(event: WatchEvent) -> list[tuple[GroupKind, str]]:
    return [(SERVER, columns(event.raw).cmp_id)]


def _server_of_container(event: WatchEvent) -> str:
    if server := columns(event.raw).guest_id:
        return server
    raise Rejected("MissingField", "the Cloudpods container has no `guest_id`")


def _table(group_kind: GroupKind, **more: Any) -> Kind:
    """Declares a Cloudpods table as a kind. Its names need not be unique, and no API server serves it."""
    return Kind(group_kind, sharding=Sharding.BY_GROUP, named_by_uid=True, renamable=True, watched=False, **more)


KINDS = [
    _table(LLM, resolver=Resolver("cloudpods", Llm, read, resolve, rules.Held), uses=_server_of_llm),
    _table(
        SERVER,
        children=[
            ChildRule(SERVER, parent=lambda event: event.metadata.uid, facts=RowFacts),
            ChildRule(CONTAINER, parent=_server_of_container, facts=RowFacts),
        ],
        is_root=lambda _: False,
    ),
    _table(CONTAINER, is_root=lambda _: False),
]
