import sys
from contextlib import nullcontext
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import msgspec
import typer

from statusflow._util.decoding import text_of
from statusflow.cli import render
from statusflow.cli.commands.replay import Files
from statusflow.cli.help import Command, CommandGroup
from statusflow.cli.options import ENGINE, output_option, with_settings
from statusflow.cli.text import say, write_json_lines
from statusflow.collector.files import reading
from statusflow.custom_rules import find, load, shipped
from statusflow.custom_rules.found import Found, key_of
from statusflow.diagnosis.last_resort import OWN_STATUS
from statusflow.engine import local
from statusflow.errors import UsageError
from statusflow.ingest.logs.signatures import summarize
from statusflow.ingest.logs.summary import LogSummary
from statusflow.model import event_types, wire
from statusflow.model.times import whole_seconds
from statusflow.records.text import wording
from statusflow.records.text.printable import printable
from statusflow.settings import Settings

if TYPE_CHECKING:
    from statusflow.custom_rules.comparing import Difference

rules = typer.Typer(cls=CommandGroup, no_args_is_help=True, rich_markup_mode=None)

_COLOURS = {"-": "red", "+": "green"}
_LOG_BYTES = 128 * 1024
_BYTE_ORDER_MARK_BYTES = 4


class DiffOutput(StrEnum):
    TEXT = "text"
    JSON = "json"


@rules.command(cls=Command)
@with_settings("rules")
def check(
    settings: Settings,
    paths: Annotated[
        list[str] | None, typer.Argument(metavar="[PATH]...", help="The rules to check, as with --rules.")
    ] = None,
    log: Annotated[
        str | None, typer.Option(metavar="FILE", help="Try the signatures on this log. - reads standard input.")
    ] = None,
) -> None:
    """Report each mistake in your rules with its file and line. If there are none, list the rules."""
    found = find([*(paths or ()), *settings.rules])
    for remark in (*found.notes, *found.mistakes):
        say(str(remark))
    if found.mistakes:
        raise typer.Exit(1)
    if log is not None:
        _print_summary(summarize(_end_of(log), [each.signature for each in found.signatures]))
        return
    render.print_table(["KIND", "FORM", "FROM"], [list(map(printable, row)) for row in _listing(found)])
    if found.signatures:
        print()
        rows = [(each.signature.name, each.signature.fault, str(each.place)) for each in found.signatures]
        render.print_table(["SIGNATURE", "FAULT", "FROM"], [list(map(printable, row)) for row in rows])


def _end_of(log: str) -> str:
    """A log can be far larger than memory, and only its end is ever fetched from a cluster."""
    try:
        with nullcontext(sys.stdin.buffer) if log == "-" else open(log, "rb") as stream:
            start, end = stream.read(_BYTE_ORDER_MARK_BYTES), b""
            while chunk := stream.read(_LOG_BYTES):
                end = end[-_LOG_BYTES:] + chunk
    except OSError as error:
        raise UsageError(f"{log}: {error.strerror or 'cannot be read'}") from None
    # The first bytes name the encoding, and an even cut keeps UTF-16 in step.
    return text_of(start + end[-_LOG_BYTES:], "replace")


def _print_summary(summary: LogSummary) -> None:
    if not summary.line:
        print("The log does not end in an error. A signature can still match its last line, if that has no log level.")
        return
    notes = ", of the Node" if summary.blames_node else ", after another process failed" if summary.follows_peer else ""
    for name, value in [
        ("Signature", summary.signature or "none matches"),
        ("Fault", summary.fault + notes),
        ("Hint", summary.hint),
        ("Exception", summary.exception),
        ("Line", summary.line),
    ]:
        if value:
            print(printable(f"{name + ':':<11}{value}"))


def _listing(found: Found) -> list[tuple[str, str, str]]:
    from statusflow.custom_rules.table import Table

    table = Table(found.rules)

    def row(key: str, form: str, origin: object, rule: object = None) -> tuple[str, str, str]:
        group, _, kind = key.rpartition("/")
        winner = table.rule_for((group, kind))
        return key, form, f"{origin} (overridden by {winner.place})" if winner and winner is not rule else str(origin)

    plugged = {kind: plugin.place for plugin in found.plugins for kind in plugin.kinds}
    return [
        *sorted(
            (rule.key, rule.form.language, str(rule.place))
            if rule.form.is_wildcard
            else row(rule.key, rule.form.language, rule.place, rule)
            for rule in found.rules
        ),
        *(row(key_of(kind), "Python", place) for kind, place in plugged.items()),
        *(row(key_of(kind), "Python", "shipped") for kind in shipped.KINDS if kind not in plugged),
    ]


@rules.command(cls=Command)
@with_settings(*ENGINE)
def diff(
    settings: Settings,
    paths: Files,
    base: Annotated[
        list[str] | None,
        typer.Option(metavar="PATH", help="The rules to compare with. The default is the built-in ones."),
    ] = None,
    output: Annotated[
        DiffOutput, output_option(DiffOutput, "Print text, or a line of JSON for each workload that differs.")
    ] = DiffOutput.TEXT,
) -> None:
    """Replay a recording with --base and with --rules, and show what differs. Exit with 1 if anything does."""
    from statusflow.custom_rules.comparing import Run, differences

    if not (settings.rules or base):
        raise UsageError("nothing to compare: name the new rules with --rules")
    reading.total_size(paths)
    bases = [path for given in base or () for path in given.split(",")]
    old, new = (Run(local.for_replay(settings.policy(), load(p), settings.cluster)) for p in (bases, settings.rules))

    rejected = False
    for document in reading.replayable(reading.read(paths), say):
        old.note(old.engine.receive(document.items))
        new.note(after := new.engine.receive(document.items))
        # What only the base rejects shows as a new root.
        for complaint in map(document.complaint, after.rejected):
            say(complaint)
        rejected = rejected or bool(after.rejected)
    old.finish()
    new.finish()

    different = differences(old, new)
    for difference in different:
        (_print_text if output is DiffOutput.TEXT else _print_json)(difference)
    sys.stdout.flush()
    say(f"Roots that differ: {len(different)} of {len(old.resources | new.resources)}.")
    if different or rejected:
        raise typer.Exit(1)


def _print_json(difference: "Difference") -> None:
    base, new = (list(map(msgspec.Raw, steps)) for steps in (difference.base, difference.new))
    write_json_lines([msgspec.json.encode({"resource": difference.resource, "base": base, "new": new})])


def _print_text(difference: "Difference") -> None:
    resource = msgspec.convert(difference.resource, wire.Resource)
    name = wording.name_of(resource, cluster=resource.cluster != "default")
    news = " (now a root)" if not difference.base else " (no longer a root)" if not difference.new else ""
    typer.secho(printable(f"{resource.kind} {name}{news}"), bold=True)
    for mark, step in difference.marked():
        typer.secho(printable(f"{mark} {_step_text(msgspec.convert(step, _ComparedStep))}"), fg=_COLOURS.get(mark))
    print()


class _ComparedStep(wire.State, frozen=True):
    type: str
    time: str | None
    message: str
    causes: list[wire.Cause]
    details: dict[str, object]
    milestone: str | None = None


def _step_text(step: _ComparedStep) -> str:
    when = whole_seconds(step.time) if step.time else "at the end"
    # A difference in the status alone must show, so here it is always given.
    what = step.health if step.status == step.health else f"{step.health}, status {step.status}"
    if step.time and step.type != event_types.CHANGED:
        what = f"{step.milestone or step.type.rpartition('.')[2]}: {what}"
    own = (step.reason, step.message)
    causes = [cause for cause in step.causes if cause.code != OWN_STATUS.code or (cause.reason, cause.message) != own]
    why = [": ".join(filter(None, own)), *map(wording.cause_text, causes)]
    if step.details:
        why.append(msgspec.json.encode(step.details).decode())
    return f"{when:<20}  {what:<24}  {'; '.join(why)}"
