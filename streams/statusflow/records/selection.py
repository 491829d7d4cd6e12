"""Which roots a command is asked about, as people name them for kubectl."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, TypeVar

from statusflow.model.health import Health
from statusflow.records.filters import Filter, NameFilter

Query = TypeVar("Query", bound=Filter)


@dataclass(frozen=True)
class RootSelection:
    kind: str | None
    namespace: str | None
    name: str | None
    cluster: str | None
    node: str | None = None

    @classmethod
    def parse(cls, target: str | None, name: str | None, namespace: str | None, cluster: str | None) -> "RootSelection":
        """Parses KIND, KIND/NAME or KIND/NAMESPACE/NAME, with the kind written as for kubectl."""
        kind, _, name = "/".join(filter(None, (target, name))).partition("/")
        if "/" in name:
            namespace, _, name = name.partition("/")
        return cls(kind or None, namespace, name or None, cluster)

    def fields(self) -> dict[str, Any]:
        """Returns the fields of a `Filter` for all of the selection but its name."""
        given = {"kind": self.kind, "namespace": self.namespace, "cluster": self.cluster, "node": self.node}
        return {name: [value] for name, value in given.items() if value is not None}

    def filter(self, health: Iterable[Health] = ()) -> Filter:
        fields = self.fields() | {"health": list(health)}
        return Filter(**fields) if self.name is None else NameFilter(name_or_uid=self.name, **fields)

    def readings_of(self, query: Query) -> list[Query]:
        """Returns the queries to try on a source that takes only the API's filters: first by name, then by uid."""
        if self.name is None:
            return [query]
        return [query.model_copy(update={field: [self.name]}) for field in ("name", "uid")]
