from collections import Counter

import typer

from statusflow.cli.options import CONNECTION, NEW_TOPICS, with_settings
from statusflow.cli.progress import progress
from statusflow.cli.replay import Files
from statusflow.cli.text import say
from statusflow.settings import Settings
from statusflow.sources import files


@with_settings("cluster", *CONNECTION, *NEW_TOPICS)
def feed(settings: Settings, paths: Files) -> None:
    from statusflow.cli.running import until_stopped
    from statusflow.sources.feed import feed_documents

    counts: Counter[str] = Counter()
    with progress("Feeding", files.total_size(paths), wanted="-" not in paths) as advance:
        finished = until_stopped(feed_documents(settings, files.read(paths, advance), counts, say))
    others = "".join(f", {counts[outcome]} {outcome}" for outcome in ("skipped", "rejected") if counts[outcome])
    say(f"{'' if finished else 'Stopped early: '}{counts['sent']} sent to {settings.prefix}.events{others}")
    if counts["rejected"] or not (finished or "-" in paths):
        raise typer.Exit(1)
