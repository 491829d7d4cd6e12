"""Lists the events of the history that fit, in time order."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import msgspec

from statusflow.cli import filters as flags
from statusflow.cli.answers import coverage, rows
from statusflow.cli.answers.blocks import Answer, Change, JsonLines, Remark
from statusflow.kinds.declaration import POD
from statusflow.kinds.names import names_kind
from statusflow.records.selection import RootSelection
from statusflow.settings import Settings
from statusflow.sources.from_history import open_past

if TYPE_CHECKING:
    from statusflow.history.answers import EventPage
    from statusflow.history.contract import EventQuery
    from statusflow.history.reader import HistoryReader


def answer(
    settings: Settings,
    history: str | None,
    selection: RootSelection,
    filters: dict[str, Any],
    *,
    since: float | None,
    until: float | None,
    everything: bool,
    as_json: bool = False,
    newest: int | None = None,
) -> Answer:
    """With `newest` it gives at most that many changes, and reads no further back than it must to find them."""
    from statusflow.history.contract import MAX_EVENTS, EventQuery

    paging = {"order": "newest", "limit": min(newest, MAX_EVENTS)} if newest else {"limit": MAX_EVENTS}
    wanted = flags.query(EventQuery, **filters | selection.fields(), since=since, until=until, **paging)
    is_named = selection.readings_of(wanted)[0].asks_by_name
    overview = rows.ChangeFilter(lambda group, kind: everything or is_named)

    count, backwards = 0, list[Change]()
    with open_past(settings, history) as past:
        for narrowed in selection.readings_of(wanted):
            for page in _pages(past, narrowed):
                events = [bytes(item.event) for item in page.items]
                count += len(events)
                changes = map(Change, filter(None, map(overview.shown, events)))
                if as_json:
                    yield JsonLines([msgspec.json.format(one, indent=-1) if b"\n" in one else one for one in events])
                elif not newest:
                    yield from changes
                else:
                    backwards += changes
                    if len(backwards) >= newest:
                        break
            if count:
                break
    yield from reversed(backwards[:newest])

    yield from coverage.asked_range(since, until)
    yield from rows.hidden(overview.hidden, "change")
    if count:
        yield from coverage.uncovered(page.coverage, since, until, settings.stale_after)
    else:
        yield from coverage.gaps(page.coverage)
        may_be_a_pod = selection.name and (not selection.kind or names_kind(selection.kind, *POD))
        hint = " A Pod's events are those of its controller." if may_be_a_pod else ""
        yield Remark(f"No event matches. {coverage.extent(page.coverage)}{hint}")


def _pages(source: "HistoryReader", query: "EventQuery") -> Iterator["EventPage"]:
    while True:
        yield (page := source.events(query))
        if not page.next:
            return
        query = query.model_copy(update={"cursor": page.next})
