"""The flags with which a command names roots, and the reading of those: from Kafka, or straight from a cluster."""

import logging
from collections.abc import Iterable, Sequence
from typing import Annotated

import typer

from statusflow.cli.progress import progress
from statusflow.model.health import Health
from statusflow.settings import Settings
from statusflow.view.entries import Entry
from statusflow.view.filters import Filter
from statusflow.view.read_model import ReadModel
from statusflow.view.selection import Selection

Namespace = Annotated[str | None, typer.Option("--namespace", "-n", help="Only this namespace.")]
Cluster = Annotated[str | None, typer.Option("--cluster", help="Only this cluster.")]
Name = Annotated[
    str | None, typer.Argument(metavar="[NAME]", help="As in kubectl, it may stand apart.", show_default=False)
]
AllNamespaces = Annotated[bool, typer.Option("--all-namespaces", "-A", help="As in kubectl; here it is the default.")]


class Reader:
    """For one question, which may take several readings. A cluster is listed only for the first."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self._listed: ReadModel | None = None
        hush(settings)

    def roots(self, selection: Selection, health: Iterable[Health] = ()) -> Sequence[Entry]:
        """Those that fit, worst first. Without `health`, deleted ones too."""
        wanted = selection.filter(health)
        return wanted.select(self.model(selection, wanted).roots())

    def model(self, selection: Selection, wanted: Filter) -> ReadModel:
        """It holds at least the roots that fit both."""
        import asyncio

        if not self.settings.direct:
            from statusflow.view import from_kafka

            with progress("Reading", None) as advance:
                return asyncio.run(from_kafka.read(self.settings, wanted, advance))
        if self._listed is None:
            from statusflow import direct

            self._listed = asyncio.run(direct.read(self.settings, selection.kind, selection.namespace, selection.name))
        return self._listed


def hush(settings: Settings) -> None:
    """A command that answers and ends need not say what it watches, only what it cannot."""
    if settings.log_level == "INFO":
        logging.getLogger("statusflow").setLevel(logging.WARNING)
