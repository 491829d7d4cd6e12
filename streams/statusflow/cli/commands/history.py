from typing import Any

from statusflow.cli import filters as flags
from statusflow.cli import past, render
from statusflow.cli.answers.history import answer
from statusflow.cli.commands.tail import EventOutput, OutputOption
from statusflow.cli.filters import with_filters
from statusflow.cli.options import with_settings
from statusflow.cli.reading import AllNamespaces, Name, Target
from statusflow.records.selection import RootSelection
from statusflow.settings import Settings


@with_settings(*past.ASKING)
@with_filters(*flags.ALL)
def history(
    settings: Settings,
    filters: dict[str, Any],
    target: Target = None,
    name: Name = None,
    since: past.Since = None,
    until: past.Until = None,
    history: past.History = None,
    output: OutputOption = EventOutput.TABLE,
    everything: render.Everything = False,
    all_namespaces: AllNamespaces = False,
) -> None:
    selection, as_json = RootSelection.parse(target, name, None, None), output is not EventOutput.TABLE
    render.print_answer(
        answer(settings, history, selection, filters, since=since, until=until, everything=everything, as_json=as_json)
    )
