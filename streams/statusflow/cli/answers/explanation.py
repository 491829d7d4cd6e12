"""Explains a record in the order in which someone on call asks: what, since when, why, what changed, what next."""

from collections.abc import Sequence

from msgspec import structs

from statusflow.cli.answers import mentions
from statusflow.cli.answers.blocks import BLANK_LINE, Answer, Paragraph, ShellCommand, Table
from statusflow.cli.answers.rows import ROOT_HEADINGS, root_cells
from statusflow.diagnosis.catalogue import came_before, is_lost
from statusflow.model import wire
from statusflow.model.health import QUIET, UNWELL
from statusflow.model.times import parse_time, whole_seconds
from statusflow.records import derived_fields
from statusflow.records.text import next_steps, wording

_LABEL_WIDTH = 11

_TAKEN_DOWN = "It took down {}"
_WEAKENED = "{} lost a Pod to it, without going down"
_UNWELL_BEFORE = "{} lost a Pod to it while already unhealthy"
_HIT_EARLIER = "{} lost a Pod to it earlier"
_FAILED_BY_IT = "{} failed because of it"
_FAILING_THERE = "{} with another cause on it"


def of_root(record: wire.Snapshot, now: float, top: wire.Snapshot | None = None) -> Answer:
    """`top` is the record of what it is part of, if that is known."""
    yield Paragraph(headline(record))
    for label, text in facts(record, now, top).items():
        if text:
            yield Paragraph(text, f"  {label}:".ljust(_LABEL_WIDTH))
    yield from _other_causes(record)


def headline(record: wire.Snapshot) -> str:
    state = ", ".join([wording.state_of(record), *wording.flags_of(record)])
    return f"{wording.title_of(record.resource)} is {state}"


def of_workloads(found: Sequence[mentions.Mention[wire.Cause]], now: float) -> Answer:
    """Tells what a Node did to the workloads on it. The Node is not blamed for one that merely failed there."""
    titles = _TAKEN_DOWN, _FAILED_BY_IT, _WEAKENED, _UNWELL_BEFORE, _HIT_EARLIER, _FAILING_THERE
    sections: dict[str, list[list[str]]] = {title: [] for title in titles}
    for mention in found:
        if title := _harm(mention):
            cause = structs.replace(mention.child, node=None)
            seen_from_here = structs.replace(mention.record, causes=[cause], causes_total=1)
            sections[title].append(root_cells(seen_from_here, now))
    for title, rows in sections.items():
        yield from section(title.format(wording.counted(len(rows), "workload")), Table(ROOT_HEADINGS, rows))
    if not any(sections.values()):
        yield from (BLANK_LINE, Paragraph("No workload has a cause on it."))


def _harm(mention: mentions.Mention[wire.Cause]) -> str | None:
    if not is_lost(mention.child):
        subject = mention.child.subject
        is_its_fault = subject is not None and subject.kind == "Node"
        return None if mention.past else _FAILED_BY_IT if is_its_fault else _FAILING_THERE
    if mention.past:
        return _HIT_EARLIER
    record = mention.record
    if record.health in UNWELL and came_before(derived_fields.health_since(record), mention.child):
        return _UNWELL_BEFORE
    return _TAKEN_DOWN if record.health in UNWELL and not record.available else _WEAKENED


def of_past(record: wire.Record) -> Answer:
    return section("History, oldest first", Table(("TIME", "HEALTH", "WHY"), past_rows(record), is_timeline=True))


def past_rows(record: wire.Record) -> list[list[str]]:
    return [[_moment(entry.time), *wording.past_state_and_why(record, entry)] for entry in record.history]


def of_next_steps(record: wire.Snapshot, top: wire.Snapshot | None = None, *, direct: bool = False) -> Answer:
    commands = next_steps.commands(record)
    if top and top.health not in QUIET:
        commands.append(next_steps.why_command(top.resource, direct=direct))
    if commands:
        yield from (BLANK_LINE, Paragraph("Next:"))
        yield from map(ShellCommand, commands)


def section(title: str, table: Table) -> Answer:
    if table.rows:
        yield from (BLANK_LINE, Paragraph(f"{title}:"), table)


def facts(record: wire.Snapshot, now: float, top: wire.Snapshot | None = None) -> dict[str, str]:
    since = derived_fields.health_since(record)
    found = {"Since": f"{'at least ' if derived_fields.began_unseen(record) else ''}{_moment_and_age(since, now)}"}
    if record.causes:
        first = record.causes[0]
        found["Cause"] = wording.sentence(first.reason, first.message)
        found["Hint"] = first.hint or ""
        found["Where"] = wording.place_of(first) if first.node or not wording.is_itself(record, first) else ""
        found["When"] = _moment_and_age(first.time, now) if first.time else ""
    if crash := wording.marked_crash(record):
        when = f", at {_moment_and_age(crash.time, now)}" if crash.time else ""
        found["Crash"] = f"{wording.cause_in(record, crash)}{when}"
    found["Change"] = wording.last_change_of(record, now)
    found["Chain"] = _chain(record, top)
    if top:
        why = wording.why_of(top) if top.causes[:1] != record.causes[:1] or not top.causes else ""
        found["Part of"] = wording.sentence(f"{wording.title_of(top.resource)}, which is {top.health}", why)
    found["It says"] = wording.says_besides(record)
    generation = wording.unobserved_generation(record)
    found["Spec"] = generation and f"at generation {generation}"
    found["Holds"] = wording.counted(record.gpus, "GPU") if record.gpus else ""
    return found


def _chain(record: wire.Snapshot, top: wire.Snapshot | None) -> str:
    resource = record.resource
    itself = _link(resource)
    below = [*map(_link, record.chain), *map(_link, record.causes[:1])]
    above = [_link(link) for link in (resource.part_of, resource.owner) if link]
    if top and itself in (between := [_link(link) for link in top.chain]):
        above[1:] = between[: between.index(itself)]
    links = list(dict.fromkeys([*above, itself, *below]))
    # A root and its Pod alone have been named already.
    return " > ".join(links) if above or len(links) > 2 else ""


def _link(link: wire.Resource | wire.Top | wire.Owner | wire.Cause) -> str:
    return f"{link.kind} {link.name}"


def _other_causes(record: wire.Snapshot) -> Answer:
    others, more = record.causes[1:], wording.causes_total(record) - 1
    title = wording.counted(more, "more cause") + (f", of which the first {len(others)}" if more > len(others) else "")
    rows = [[_moment(cause.time or ""), wording.cause_text(cause)] for cause in others]
    if any(time for time, _ in rows):
        yield from section(title, Table(("TIME", "CAUSE"), rows))
    elif more > 0:
        yield BLANK_LINE
        yield Paragraph(f"{title}:" if others else wording.counted(more, "more cause"))
        for _, text in rows:
            yield Paragraph(text, "  ")


def _moment(time: str) -> str:
    return time and whole_seconds(time)


def _moment_and_age(time: str, now: float) -> str:
    return f"{_moment(time)}, {wording.spoken(now - (parse_time(time) or now))} ago"
