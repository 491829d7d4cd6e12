"""The flags with which a command names roots, and the reader that fetches those roots."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache, cached_property
from typing import Annotated

import typer

from statusflow.cli.answers import coverage
from statusflow.cli.answers.blocks import Remark
from statusflow.cli.progress import progress
from statusflow.model import wire
from statusflow.model.queues import Queue
from statusflow.records import queues
from statusflow.records.entries import Entry
from statusflow.records.filters import Filter
from statusflow.records.freshness import Age
from statusflow.records.read_model import ReadModel
from statusflow.records.selection import RootSelection
from statusflow.records.text import wording
from statusflow.settings import Settings
from statusflow.sources import open_for_questions
from statusflow.sources.interface import KindSource, Query, QueueSource, Reading, RecordSource

Namespace = Annotated[
    str | None, typer.Option("--namespace", "-n", metavar="NAME", help="Look only in this namespace.")
]
Cluster = Annotated[str | None, typer.Option("--cluster", metavar="NAME", help="Look only in this cluster.")]
Name = Annotated[
    str | None, typer.Argument(metavar="[NAME]", help="The name can also follow the kind, as in `deploy web`.")
]
Target = Annotated[
    str | None,
    typer.Argument(metavar="[KIND[/NAME]]", help="Show only this kind or this object. Write it as for kubectl."),
]
AllNamespaces = Annotated[
    bool, typer.Option("--all-namespaces", "-A", help="Look in all namespaces, which is the default.")
]


class RootReader:
    """Reads the roots for one answer, which may need several readings, and tells how old they are."""

    def __init__(
        self, settings: Settings, at: float | None = None, history: str | None = None, *, for_a_terminal: bool = True
    ) -> None:
        """With `at` or `history` it reads the past. A terminal gets a progress bar, and by default a log's line."""
        self.settings = settings.for_a_terminal() if for_a_terminal else settings
        self.at, self._history, self._shows_progress = at, history, for_a_terminal
        self._last: Reading | None = None
        log_only_warnings(settings)

    @cached_property
    def _source(self) -> RecordSource:
        """The source is opened on first use, so that a mistake in the question is found first."""
        return open_for_questions(self.settings, self.at, self._history)

    @property
    def now(self) -> float:
        """The moment that the records describe."""
        return self._source.now

    def with_full_kind(self, selection: RootSelection) -> RootSelection:
        """Spells out a short name that only the cluster knows, so that the filters recognise the kind."""
        if selection.kind and self.settings.direct and isinstance(self._source, KindSource):
            return replace(selection, kind=self._source.full_name_of(selection.kind))
        return selection

    def roots(self, selection: RootSelection, next_name: str = "") -> Sequence[Entry]:
        """Gives the roots that fit, worst first and with the deleted ones.

        `next_name` is the name that `roots_naming` is likely to get next.
        """
        wanted = selection.filter()
        return wanted.select(self.model(selection, wanted, next_name).roots())

    def roots_naming(self, name: str, selection: RootSelection) -> Sequence[Entry]:
        """Gives at least those of the selected roots whose records mention the name."""
        if (last := self._last) and last.passed_over and last.passed_over.name == name:
            last.passed_over.add_those_naming_it(last.model)
            return selection.filter().select(last.model.roots())
        return self.roots(selection)

    def queue_of(self, root: wire.Snapshot) -> Queue | None:
        """Gives the queue that the root waits in, if any."""
        if not queues.may_wait(root):
            return None
        if isinstance(self._source, QueueSource):
            return self._source.queue_of(root)
        read = cache(lambda namespace: self.roots(RootSelection(None, namespace, None, root.resource.cluster)))
        return queues.queue_of(root, read, self.settings.team_label)

    def model(self, selection: RootSelection, wanted: Filter, next_name: str = "") -> ReadModel:
        """Gives a model that holds at least the roots that fit both."""
        with progress("Reading", None, wanted=self._shows_progress) as advance:
            self._last = self._source.read(Query(selection, wanted, advance, next_name))
        return self._last.model

    def age(self, *clusters: str | None, even_if_fresh: bool = False) -> Iterator[Remark]:
        """Tells how old the data of the last reading is, if there was one. `clusters` are the values of `--cluster`."""
        if not self._last:
            return
        if even_if_fresh and self.at is not None:
            yield Remark(f"As it was at {coverage.moment_text(self.at)}.")
        age = self._source.age_of(self._last, [cluster for cluster in clusters if cluster])
        if age.coverage:
            yield from coverage.uncovered(age.coverage, self.now, self.now, self.settings.stale_after)
        yield from map(Remark, self._ages(age.clusters, even_if_fresh))

    def _ages(self, ages: Sequence[Age], even_if_fresh: bool) -> Iterator[str]:
        def old(age: Age) -> str:
            return f"{wording.spoken(self.now - age.heard)} old" if age.heard else "of unknown age"

        if even_if_fresh and (fresh := [f"{age.cluster} is {old(age)}" for age in ages if not age.warning]):
            yield f"The data of {', that of '.join(fresh)}."
        for age in ages:
            if age.warning:
                yield f"statusflow: warning: the data of {age.cluster} is {old(age)}, and may be stale: {age.warning}"


def log_only_warnings(settings: Settings) -> None:
    """Raises the default log level, because a command that answers once need not log what it watches."""
    if settings.log_level == "INFO":
        logging.getLogger("statusflow").setLevel(logging.WARNING)
