"""Lists a whole table, and checks whether a row that is missing from the list is really gone."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from urllib.parse import quote

import msgspec

from statusflow.collector.cloudpods import catalog
from statusflow.collector.cloudpods.api import CloudpodsApi, Refusal, parse
from statusflow.collector.kubernetes.failures import Reason, RequestFailure
from statusflow.ingest.envelopes.cloudpods import RESOURCES, Columns, columns
from statusflow.ingest.events import GroupKind
from statusflow.kinds.llm.cloudpods import CONTAINER, LLM, SERVER

PAGE_SIZE = 1000

_EVERY_LIST = {
    "system": "true",  # or the rows that are marked as the system's own are left out
    "details": "false",
    "order_by": "id",
    "order": "asc",
    # The other columns, such as a container's variables, then never leave the server.
    **{f"field.{number}": name for number, name in enumerate(Columns.__struct_fields__)},
}


@dataclass(frozen=True, eq=False)
class Table:
    group_kind: GroupKind
    service: str
    only: Mapping[str, str] = field(default_factory=dict)
    """The query that chooses the rows that can bear on an llm."""

    @property
    def plural(self) -> str:
        return RESOURCES[self.group_kind]

    @property
    def singular(self) -> str:
        return self.plural.removesuffix("s")


TABLES = (
    Table(SERVER, catalog.COMPUTE, {"hypervisor.0": "pod"}),
    Table(CONTAINER, catalog.COMPUTE),
    Table(LLM, catalog.LLM),
)
"""The llms are read last. A task marks its llm before it stops a container, so that stop is never seen unexplained."""


class _Paging(msgspec.Struct):
    limit: int = 0
    """The page size that the server applied, which may be less than was asked."""


class _Row(msgspec.Struct):
    pending_deleted: bool = False


async def read(api: CloudpodsApi, table: Table, scope: str) -> dict[str, Columns]:
    """Gives all rows by their id, or raises `RequestFailure`.

    Each page asks for the ids after the last one. With offsets, a row that is deleted meanwhile would shift the later
    ones, and one of them would be skipped.
    """
    query = {**_EVERY_LIST, **table.only, "scope": scope, "limit": str(PAGE_SIZE)}
    found: dict[str, Columns] = {}
    while True:
        body = await api.get(table.service, f"/{table.plural}", query)
        rows = [columns(item) for item in parse(_member(body, table.plural), list[msgspec.Raw])]
        for row in rows:
            # The server silently ignores a filter that it does not take, and the pages would then never end.
            if not row.id or row.id in found:
                raise RequestFailure(Reason.MALFORMED, f"the list of {table.plural} repeats an id, or lacks one")
            found[row.id] = row
        if not rows or len(rows) < parse(body, _Paging).limit:
            return found
        query["filter.0"] = f"id.gt({json.dumps(rows[-1].id)})"


async def is_deleted(api: CloudpodsApi, table: Table, id: str) -> bool:
    """Tells whether the row is gone or in the recycle bin. Raises `RequestFailure`.

    A list silently leaves out what the scope or the user's policy hides. A request for one row tells the two apart, as
    long as it has no query: with one, the server would apply the list's filters and answer 404.
    """
    try:
        body = await api.get_once(table.service, f"/{table.plural}/{quote(id, safe='')}", {})
    except Refusal as refusal:
        if refusal.error_class not in ("ResourceNotFoundError", "ForbiddenError"):
            raise
        return refusal.code == 404
    return parse(_member(body, table.singular), _Row).pending_deleted


def _member(body: bytes, name: str) -> msgspec.Raw:
    """Returns a required member of the reply, so that a proxy's `{}` is not mistaken for an empty list."""
    if (member := parse(body, dict[str, msgspec.Raw]).get(name)) is None:
        raise RequestFailure(Reason.MALFORMED, f"the reply has no `{name}`, so it is not Cloudpods'")
    return member
