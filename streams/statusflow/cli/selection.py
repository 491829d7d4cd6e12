"""Which roots `get` and `why` are asked about."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Annotated, Any

import typer

from statusflow.cli.progress import progress
from statusflow.model.health import Health
from statusflow.settings import Settings
from statusflow.view.entries import Entry
from statusflow.view.filters import Filter, NameFilter

Namespace = Annotated[str | None, typer.Option("--namespace", "-n", help="Only this namespace.")]
Cluster = Annotated[str | None, typer.Option("--cluster", help="Only this cluster.")]
Name = Annotated[
    str | None, typer.Argument(metavar="[NAME]", help="As in kubectl, it may stand apart.", show_default=False)
]
AllNamespaces = Annotated[bool, typer.Option("--all-namespaces", "-A", help="As in kubectl; here it is the default.")]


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

    def read(self, settings: Settings, health: Iterable[Health] = ()) -> Sequence[Entry]:
        """The roots that fit, worst first. Without `health`, deleted ones too."""
        import asyncio

        from statusflow.view import from_kafka

        wanted = self.filter(health)
        with progress("Reading", None) as advance:
            model = asyncio.run(from_kafka.read(settings, wanted, advance))
        return wanted.select(model.roots())
