"""Formats a root or a change as one row of a list, and chooses the rows that text output hides."""

import logging
from collections.abc import Callable, Iterator

from statusflow.cli.answers.blocks import Remark
from statusflow.model import wire
from statusflow.model.times import whole_seconds
from statusflow.records import events, overview
from statusflow.records.text import wording
from statusflow.records.text.printable import printable

ROOT_HEADINGS = ("HEALTH", "KIND", "NAME", "FOR", "WHY")

Asked = Callable[[str, str], bool]
"""Whether the user asked for the parts and the healthy plumbing of this group and kind."""

log = logging.getLogger(__name__)


def root_cells(record: wire.Snapshot, now: float, *, cluster: bool = False) -> list[str]:
    resource = record.resource
    cells = [wording.state_of(record), resource.kind, wording.name_of(resource, cluster=cluster)]
    return [printable(cell) for cell in (*cells, wording.health_age(record, now), wording.flagged_why(record))]


def change_cells(event: events.Event) -> tuple[str, str, str]:
    """Tells to whom it happened, what happened, and why."""
    who = printable(wording.title_of(event.data.resource)).ljust(34)
    return who, printable(wording.what_happened(event)), printable(wording.detail_of(event))


def change_line(event: events.Event) -> str:
    who, what, why = change_cells(event)
    return f"{whole_seconds(event.time)}  {who} {what}  {why}".rstrip()


def hidden(count: int, noun: str) -> Iterator[Remark]:
    if count:
        what = "parts of workloads, and healthy objects such as Services and Nodes"
        yield Remark(f"{wording.counted(count, noun)} hidden ({what}). Use --all to see them.")


class ChangeFilter:
    """Hides the changes of parts and of healthy plumbing that were not asked for, and counts them."""

    def __init__(self, asked: Asked) -> None:
        self.hidden = 0
        self._asked = asked

    def shown(self, json: bytes) -> events.Event | None:
        if not (event := events.decode(json)):
            log.warning("skipped a message that is not a statusflow event")
            return None
        resource = event.data.resource
        if _is_minor(event) and not self._asked(resource.group, resource.kind):
            self.hidden += 1
            return None
        return event


def _is_minor(event: events.Event) -> bool:
    resource, previous = event.data.resource, event.previous
    return overview.is_minor(
        resource.group,
        resource.kind,
        event.data.health,
        is_part=bool(resource.part_of),
        previous_health=previous.health if previous else None,
    )
