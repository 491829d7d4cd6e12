import sys
from collections.abc import Iterable, Iterator
from contextlib import closing
from enum import StrEnum
from typing import Annotated

import typer

from statusflow import custom_rules
from statusflow.cli import past, render
from statusflow.cli.options import ENGINE, output_option, with_settings
from statusflow.cli.progress import progress
from statusflow.cli.text import say, write_json_lines
from statusflow.collector.files import reading
from statusflow.custom_rules import suspicions
from statusflow.engine import local
from statusflow.engine.state.versions import went_back_warning
from statusflow.ingest.envelopes.decode import abridged
from statusflow.model.wire import encode_json
from statusflow.records.text.printable import printable
from statusflow.settings import Settings

Files = Annotated[
    list[str],
    typer.Argument(
        metavar="FILE...", help="Files of JSON, JSON Lines or YAML, which may be gzipped. - reads standard input."
    ),
]


class ReplayOutput(StrEnum):
    TABLE = "table"
    CHANGES = "changes"
    CURRENT = "current"
    ACTIONS = "actions"


@with_settings(*ENGINE)
def replay(
    settings: Settings,
    paths: Files,
    output: Annotated[
        ReplayOutput, output_option(ReplayOutput, "Print the changes as text, or the named topic as JSON Lines.")
    ] = ReplayOutput.TABLE,
    history: past.KeepHistory = None,
    everything: render.Everything = False,
) -> None:
    rules = custom_rules.load(settings.rules)
    engine = local.for_replay(settings.policy(), rules, settings.cluster)
    printer = render.ChangePrinter(lambda group, kind: everything)
    rejected = 0
    size = reading.total_size(paths)
    # A bar would fight with output that streams to the same terminal.
    with progress("Replaying", size, wanted=output is ReplayOutput.CURRENT or not sys.stdout.isatty()) as advance:
        for published in _stored(history, engine, run(engine, reading.read(paths, advance))):
            rejected += len(published.rejected)
            if output is ReplayOutput.TABLE:
                for change in published.changes:
                    printer.show(change)
            elif output is not ReplayOutput.CURRENT:
                write_json_lines(
                    published.changes if output is ReplayOutput.CHANGES else published.actions, flush=size is None
                )

    if output is ReplayOutput.CURRENT:
        for record in engine.current.values():
            write_json_lines([encode_json(record)], flush=False)
    render.say_hidden(printer.hidden, "change")
    for suspicion in suspicions.after_replay(rules, engine.current.values()):
        say(printable(suspicion))
    if size == 0:
        say("The input is empty.")
    elif not engine.current and not rejected and output is ReplayOutput.TABLE:
        say("The input has no workload. A Pod is reported under its controller, so include the controller too.")
    if rejected:
        raise typer.Exit(1)


def _stored(
    history: str | None, engine: local.LocalEngine, outputs: Iterator[local.Published]
) -> Iterator[local.Published]:
    if not history:
        yield from outputs
        return
    from statusflow.history.ingest.from_engine import replaying
    from statusflow.history.storage.database import Database

    with closing(Database.open(history, create=True)) as database:
        yield from replaying(database, engine, outputs)


def run(engine: local.LocalEngine, documents: Iterable[reading.Document]) -> Iterator[local.Published]:
    """Replays to the end, and reports each rejected event."""
    for document in reading.replayable(documents, say):
        published = engine.receive(document.items)
        for rejected in abridged(published.rejected):
            say(document.complaint(rejected))
        yield published
    for cluster in engine.went_back:
        say(f"statusflow: {printable(went_back_warning(cluster))}")
    yield engine.finish()
