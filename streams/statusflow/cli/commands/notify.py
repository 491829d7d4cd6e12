import sys
from collections.abc import Iterable
from typing import TYPE_CHECKING, Annotated

import typer

from statusflow.cli.commands.collect import AllNamespaces, widened
from statusflow.cli.commands.get import RecordOutput
from statusflow.cli.options import FOLLOWING, NOTIFYING, output_option, with_settings
from statusflow.cli.text import say, write_json_lines
from statusflow.errors import UsageError
from statusflow.model.times import format_time, whole_seconds
from statusflow.model.wire import encode_json
from statusflow.records.text.printable import printable
from statusflow.settings import Settings

if TYPE_CHECKING:
    from statusflow.notify.dry_run import Told

DEFAULT_PORT = 6068


@with_settings(*NOTIFYING, *FOLLOWING, "stale_after", "host", "port", "session_timeout", "replication")
def notify(
    settings: Settings,
    paths: Annotated[
        list[str] | None, typer.Argument(metavar="[FILE...]", help="The recordings for --dry-run.")
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Print the notifications for a recording, and send nothing.")
    ] = False,
    test: Annotated[bool, typer.Option("--test", help="Send one sample to each receiver, and exit.")] = False,
    output: Annotated[
        RecordOutput, output_option(RecordOutput, "Print a dry run as text, or as JSON Lines with json or current.")
    ] = RecordOutput.TABLE,
    all_namespaces: AllNamespaces = False,
) -> None:
    if dry_run != bool(paths) or (dry_run and test):
        raise UsageError("write `notify --dry-run FILE...`, `notify --test`, or `notify` alone")
    if paths:
        _dry_run(settings, paths, output)
    elif test:
        _test(settings)
    else:
        _run(widened(settings, all_namespaces))


def _run(settings: Settings) -> None:
    from prometheus_client import CollectorRegistry, ProcessCollector

    from statusflow._util.tasks import together
    from statusflow.cli.running import until_stopped
    from statusflow.metrics.endpoints import listening, probes
    from statusflow.notify.bounded_model import BoundedModel
    from statusflow.notify.metrics import NotifierMetrics
    from statusflow.notify.service import Notifier
    from statusflow.sources import open_source

    async def work() -> None:
        notifier, registry = Notifier(settings, model := BoundedModel()), CollectorRegistry()
        registry.register(NotifierMetrics(notifier))
        ProcessCollector(registry=registry)
        source = open_source(settings)
        await source.check_reachable()
        # Readiness ignores the receivers, because a restart would not fix them. A standby process is ready too.
        app = probes(registry, lambda: model.stale or (None if model.caught_up else "catching up"))
        async with listening(app, settings.host, settings.port_or(DEFAULT_PORT)):
            await together(source.follow(model), notifier.run())

    until_stopped(work())


def _test(settings: Settings) -> None:
    import asyncio

    from statusflow.notify import config, sample
    from statusflow.notify.service import make_receivers

    receivers = make_receivers(settings, config.load(settings))
    failures = asyncio.run(sample.send(receivers))
    for receiver, failure in zip(receivers, failures, strict=True):
        print(f"{receiver.name}: {f'failed: {failure}' if failure else 'sent'}")
    if any(failures):
        raise typer.Exit(1)


def _dry_run(settings: Settings, paths: list[str], output: RecordOutput) -> None:
    from statusflow.collector.files import reading
    from statusflow.notify.dry_run import DryRun

    run, told, rejected = DryRun(settings), 0, 0
    reading.total_size(paths)  # a file that is missing is named before any output
    for document in reading.replayable(reading.read(paths), say):
        told += _show(run.receive(document.items), settings, output)
        rejected += len(run.rejected)
        for one in run.rejected:
            say(document.complaint(one))
    if not told + _show(run.finish(), settings, output):
        say("Nobody would have been told anything.")
    if rejected:
        raise typer.Exit(1)


def _show(told: "Iterable[Told]", settings: Settings, output: RecordOutput) -> int:
    from statusflow.notify import formatting
    from statusflow.notify.dry_run import UNROUTED
    from statusflow.notify.state.rows import NoticeStep

    count = 0
    for receiver, notice in told:
        if receiver == UNROUTED:
            if notice.step in (NoticeStep.OPENED, NoticeStep.SUMMARY):
                say(f"No route fits: {notice.alert.incident.title}")
            continue
        count += 1
        if output is not RecordOutput.TABLE:
            # `receiver` is a CloudEvents extension attribute.
            write_json_lines([encode_json(formatting.cloud_event(notice, settings.page_url) | {"receiver": receiver})])
            continue
        message = formatting.of_notice(notice, settings.page_url)
        print(printable(f"{whole_seconds(format_time(notice.time))}  to {receiver}  {message.title}"))
        for line in (*message.lines(), *filter(None, [message.link])):
            print(f"    {printable(line)}")
        sys.stdout.flush()
    return count
