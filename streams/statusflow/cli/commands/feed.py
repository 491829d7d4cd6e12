import typer

from statusflow import custom_rules
from statusflow.cli.commands.replay import Files
from statusflow.cli.options import CONNECTION, NEW_TOPICS, with_settings
from statusflow.cli.progress import progress
from statusflow.cli.text import say
from statusflow.collector.files import reading
from statusflow.records.text.printable import printable
from statusflow.settings import Settings


@with_settings("cluster", "rules", "logs", *CONNECTION, *NEW_TOPICS)
def feed(settings: Settings, paths: Files) -> None:
    from statusflow.cli.running import until_stopped
    from statusflow.collector.files.feed import Counts, feed_documents

    counts, size = Counts(), reading.total_size(paths)
    with progress("Feeding", size, wanted="-" not in paths) as advance:
        documents = reading.read(paths, advance)
        if size is not None:  # in a pipe, an event after a long silence would have to wait for the next
            documents = reading.replayable(documents, say, by_objects=False)
        finished = until_stopped(feed_documents(settings, custom_rules.load(settings.rules), documents, counts, say))
    for reason, count in counts.skipped.most_common():
        say(f"{count} skipped: {printable(reason)}")
    beats = f" with {counts.heartbeats} heartbeat{'s' * (counts.heartbeats > 1)}" if counts.heartbeats else ""
    left_out = {"skipped": counts.skipped.total(), "rejected": counts.rejected}
    others = "".join(f", {count} {outcome}" for outcome, count in left_out.items() if count)
    say(f"{'' if finished else 'Stopped early: '}{counts.sent} sent to {settings.prefix}.events{beats}{others}")
    if counts.rejected or not (finished or "-" in paths):
        raise typer.Exit(1)
