"""Which roots `get` and `why` are asked about."""

from dataclasses import dataclass
from typing import Annotated, Any
from urllib.parse import unquote

import typer

from statusflow.cli.progress import progress
from statusflow.resolvers.kind_names import names_kind
from statusflow.settings import Settings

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

    @classmethod
    def parse(cls, target: str | None, name: str | None, namespace: str | None, cluster: str | None) -> "Selection":
        """KIND, KIND/NAME or KIND/NAMESPACE/NAME, with the kind as kubectl takes it."""
        kind, _, name = "/".join(filter(None, (target, name))).partition("/")
        if "/" in name:
            namespace, _, name = name.partition("/")
        return cls(kind or None, namespace, name or None, cluster)

    def read(self, settings: Settings) -> list[dict[str, Any]]:
        import asyncio

        from statusflow.kafka.current import read_records

        with progress("Reading", None) as advance:
            records = asyncio.run(read_records(settings, self._may_match, advance))
        return [
            record for record in records if self.name in (None, record["resource"]["name"], record["resource"]["uid"])
        ]

    def _may_match(self, key: str) -> bool:
        """The key tells all but the name, which an llm's key does not hold."""
        cluster, group, kind, namespace, *_ = [*map(unquote, key.split("/")), "", "", ""]
        fits = self.kind is None or names_kind(self.kind, group, kind)
        return fits and self.cluster in (None, cluster) and self.namespace in (None, namespace)
