"""Which roots a command is asked about, as people name them for kubectl."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from statusflow.model.health import Health
from statusflow.view.filters import Filter, NameFilter


@dataclass(frozen=True)
class Selection:
    kind: str | None
    namespace: str | None
    name: str | None
    cluster: str | None
    node: str | None = None

    @classmethod
    def parse(cls, target: str | None, name: str | None, namespace: str | None, cluster: str | None) -> "Selection":
        """KIND, KIND/NAME or KIND/NAMESPACE/NAME, with the kind as kubectl takes it."""
        kind, _, name = "/".join(filter(None, (target, name))).partition("/")
        if "/" in name:
            namespace, _, name = name.partition("/")
        return cls(kind or None, namespace, name or None, cluster)

    def filter(self, health: Iterable[Health] = ()) -> Filter:
        given = {"kind": self.kind, "namespace": self.namespace, "cluster": self.cluster, "node": self.node}
        fields: dict[str, Any] = {name: [value] for name, value in given.items() if value is not None}
        fields["health"] = list(health)
        return Filter(**fields) if self.name is None else NameFilter(name_or_uid=self.name, **fields)
