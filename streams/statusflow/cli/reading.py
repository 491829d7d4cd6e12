"""The flags with which a command names roots, and the reading of those: from Kafka, a cluster or the history."""

import logging
import sys
import time
from collections.abc import Iterable, Sequence
from typing import Annotated

import typer

from statusflow.cli import past
from statusflow.cli.progress import progress
from statusflow.cli.text import say
from statusflow.model.health import Health
from statusflow.records.entries import Entry
from statusflow.records.filters import Filter
from statusflow.records.freshness import Age
from statusflow.records.passed_over import PassedOver
from statusflow.records.read_model import ReadModel
from statusflow.records.selection import Selection
from statusflow.records.text import wording
from statusflow.settings import Settings

Namespace = Annotated[str | None, typer.Option("--namespace", "-n", metavar="NAME", help="Only this namespace.")]
Cluster = Annotated[str | None, typer.Option("--cluster", metavar="NAME", help="Only this cluster.")]
Name = Annotated[str | None, typer.Argument(metavar="[NAME]", help="The name as a word of its own: `deploy web`.")]
AllNamespaces = Annotated[bool, typer.Option("--all-namespaces", "-A", help="As in kubectl; here it is the default.")]


class Reader:
    """For one question, which may take several readings. A cluster is listed only for the first."""

    def __init__(
        self, settings: Settings, at: float | None = None, history: str | None = None, about: str = ""
    ) -> None:
        """With `at` or `history` it reads the past. `about` is the name that `roots_naming` is likely to get."""
        self.settings, self._at, self._about = settings, at, about
        self._past = past.open_past(settings, history) if history or at is not None else None
        self._last: ReadModel | None = None
        self._passed_over: PassedOver | None = None
        hush(settings)

    @property
    def now(self) -> float:
        """The moment of which its records tell."""
        return time.time() if self._at is None else self._at

    @property
    def has_read(self) -> bool:
        return self._last is not None

    def roots(self, selection: Selection, health: Iterable[Health] = ()) -> Sequence[Entry]:
        """Those that fit, worst first. Without `health`, deleted ones too."""
        wanted = selection.filter(health)
        return wanted.select(self.model(selection, wanted).roots())

    def roots_naming(self, name: str, selection: Selection) -> Sequence[Entry]:
        """Of those that fit, at least the ones whose records hold the name. Kafka need not be read again for them."""
        if self._last is not None and self._passed_over and self._passed_over.name == name:
            self._passed_over.add_those_naming_it(self._last)
            return selection.filter().select(self._last.roots())
        return self.roots(selection)

    def model(self, selection: Selection, wanted: Filter) -> ReadModel:
        """It holds at least the roots that fit both."""
        import asyncio

        if self._past:
            for narrowed in selection.readings_of(Filter(**selection.fields())):
                if len(model := self._past.model_at(self.now, narrowed)):
                    break
            self._last = model
        elif not self.settings.direct:
            from statusflow.records.sources import from_kafka

            self._passed_over = PassedOver(self._about) if self._about else None
            keep = self._passed_over.keep if self._passed_over else None
            with progress("Reading", None) as advance:
                self._last = asyncio.run(from_kafka.read(self.settings, wanted, advance, keep))
        elif self._last is None:
            from statusflow import direct

            self._last = asyncio.run(direct.read(self.settings, selection.kind, selection.namespace, selection.name))
        return self._last

    def say_age(self, cluster: str | None, *, even_if_fresh: bool = False) -> None:
        """How old the data of the last reading is."""
        sys.stdout.flush()
        if self._past:
            if even_if_fresh and self._at is not None:
                say(f"As it was at {past.moment_text(self._at)}.")
            coverage = self._past.coverage_at(self.now, Filter(cluster=[cluster] if cluster else []))
            past.say_if_uncovered(coverage, self.now, self.now, self.settings.stale_after)
        elif self._last is not None and not self.settings.direct:
            ages = self._last.freshness.ages(self._last.roots(), self.now, self.settings.stale_after)
            self._say_ages([age for age in ages if cluster in (None, age.cluster)], even_if_fresh)

    def _say_ages(self, ages: Sequence[Age], even_if_fresh: bool) -> None:
        def old(age: Age) -> str:
            return f"{wording.spoken(self.now - age.heard)} old" if age.heard else "of unknown age"

        if even_if_fresh and (fresh := [f"{age.cluster} is {old(age)}" for age in ages if not age.warning]):
            say(f"The data of {', that of '.join(fresh)}.")
        for age in ages:
            if age.warning:
                say(f"statusflow: warning: the data of {age.cluster} is {old(age)}, and may be stale: {age.warning}")


def hush(settings: Settings) -> None:
    """A command that answers and ends need not say what it watches, only what it cannot."""
    if settings.log_level == "INFO":
        logging.getLogger("statusflow").setLevel(logging.WARNING)
