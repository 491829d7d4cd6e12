"""Lists the incidents of now, of a moment or of a range, or tells the story of one."""

from dataclasses import dataclass
from typing import Any

from statusflow.cli import filters as flags
from statusflow.cli.answers import coverage, explanation
from statusflow.cli.answers.blocks import Answer, JsonLines, Paragraph, Remark, Table
from statusflow.cli.reading import RootReader
from statusflow.errors import StatusflowError, UsageError
from statusflow.incidents import blind_spots, ids, layout, story
from statusflow.incidents.index import IncidentIndex
from statusflow.incidents.listing import listed
from statusflow.incidents.policy import IncidentPolicy
from statusflow.model import wire
from statusflow.model.wire import encode_json
from statusflow.records.derived_fields import began_unseen, seconds
from statusflow.records.filters import Filter
from statusflow.records.selection import RootSelection
from statusflow.records.text import wording
from statusflow.settings import Settings
from statusflow.sources.from_history import open_past

_NAMED_WORKLOADS = 3


@dataclass(frozen=True)
class Question:
    reader: RootReader
    """It reads the present, or the moment that was asked for."""
    history: str | None
    """The database for a range or a story."""
    filters: dict[str, Any]
    id: str | None
    since: float | None
    until: float | None

    @property
    def _has_range(self) -> bool:
        return self.since is not None or self.until is not None

    def answer(self, *, as_json: bool = False) -> Answer:
        if self.id is not None:
            yield from [JsonLines([encode_json(self.story())])] if as_json else _story_blocks(self.story())
        elif not self._has_range:
            yield from _list_open(self.reader, flags.query(Filter, **self.filters), as_json)
        elif self.reader.at is None:
            yield from _list_past(self.reader.settings, self.filters, self.since, self.until, self.history, as_json)
        else:
            raise UsageError("give either a moment with --at, or a range with --since and --until")

    def story(self) -> wire.IncidentStory:
        if self._has_range or self.reader.at is not None or self.filters:
            raise UsageError("an incident's ID cannot be combined with filters or times. Leave those out")
        return _story(self.reader, (self.id or "").strip().lower(), self.history)


def _list_open(reader: RootReader, wanted: Filter, as_json: bool) -> Answer:
    # An incident is made of all its tops, such as the Nodes, and only then cut down to those that are asked for.
    selection = RootSelection(None, _only(wanted.namespace), None, _only(wanted.cluster))
    model, now = reader.model(selection, Filter()), reader.now
    index = IncidentIndex(model, IncidentPolicy.of(reader.settings))
    found = [one.described() for one in listed(index, wanted, now)]
    if as_json:
        yield JsonLines([encode_json(incident.fields) for incident in found])
    elif found:
        yield Table(("SEVERITY", "ID", "FOR", "TEAM", "WHAT", "WHY"), [_open_cells(one.value, now) for one in found])
    elif others := len(listed(index, Filter(), now)):  # so that a mistyped filter does not read as all clear
        yield Remark(f"No incident fits. The filters leave out {wording.counted(others, 'incident')}.")
    else:
        yield Remark("No incidents." if len(model) else "No incidents, and no roots yet.")
    yield from reader.age(*wanted.cluster)


def _only(values: list[str]) -> str | None:
    return values[0] if len(values) == 1 else None


def _open_cells(incident: wire.ListedIncident, now: float) -> list[str]:
    roots, why = incident.roots, _why(incident)
    is_older = not _is_shared(incident) and began_unseen(roots[0])
    age = f"{'>' if is_older else ''}{wording.duration(now - seconds(incident.since))}"
    if problem := next((muted.problem for root in roots if (muted := root.resource.muting) and muted.problem), None):
        why = f"{why.removesuffix('.')}. {problem}"
    severity: str = "expired" if incident.expired else incident.severity
    if incident.silenced_until and not incident.expired:
        severity += f" (silenced for {wording.duration(seconds(incident.silenced_until) - now)})"
    elif incident.held:
        severity += " (held)"
    return [severity, incident.id, age, ",".join(incident.teams), incident.title, why]


def _is_shared(incident: wire.Incident) -> bool:
    return incident.cause is not None and incident.roots[0].resource.group != blind_spots.GROUP


def _why(incident: wire.Incident) -> str:
    if not _is_shared(incident):
        return wording.why_of(incident.roots[0])
    named = [wording.title_of(root.resource) for root in incident.roots[:_NAMED_WORKLOADS]]
    return ", ".join(named) + (f" (+{more:,} more)" if (more := incident.total - len(named)) else "")


def _list_past(
    settings: Settings,
    filters: dict[str, Any],
    since: float | None,
    until: float | None,
    history: str | None,
    as_json: bool,
) -> Answer:
    from statusflow.history.contract import MAX_INCIDENTS, PastIncidentQuery

    hold = settings.hold if "hold" in settings.model_fields_set else None
    query = flags.query(PastIncidentQuery, **filters, since=since, until=until, hold=hold, limit=MAX_INCIDENTS)
    with open_past(settings, history) as past:
        page = past.incidents(query)
    oldest_first = page.items[::-1]
    if as_json:
        yield JsonLines([encode_json(incident) for incident in oldest_first])
    elif oldest_first:
        headings = "SEVERITY", "ID", "BEGAN", "FOR", "TEAM", "WHAT", "WHY"
        yield Table(headings, [_past_cells(incident) for incident in oldest_first], is_timeline=True)

    yield from coverage.asked_range(since, until)
    if page.total > len(page.items):
        yield Remark(f"These are the latest {len(page.items):,} of {page.total:,}. For the others, narrow the range.")
    if page.items:
        yield from coverage.uncovered(page.coverage, since, until, settings.stale_after)
    else:
        yield from coverage.gaps(page.coverage)
        yield Remark(f"No incident {'fits' if filters else 'was seen'} in that range. {coverage.extent(page.coverage)}")


def _past_cells(incident: wire.PastIncident) -> list[str]:
    began = seconds(incident.since)
    lasted = wording.duration(seconds(incident.ended) - began) if incident.ended else "open"
    cells = incident.severity, incident.id, coverage.moment_text(began), lasted, ",".join(incident.teams)
    return [*cells, incident.title, _why(incident)]


def _story(reader: RootReader, id: str, history: str | None) -> wire.IncidentStory:
    settings = reader.settings
    if not (anchor := ids.anchor_of(id)):
        raise UsageError(f"{id} is not an incident's ID. `incidents` lists the IDs, and `why` explains a workload")
    if settings.direct and not history:
        model = reader.model(RootSelection(None, None, None, None), Filter())
        (index := IncidentIndex(model, IncidentPolicy.of(settings))).refresh(reader.now)
        found, place = (
            story.of_present(index, anchor),
            "the cluster does not show it now, and --direct reads no history",
        )
    else:
        with open_past(settings, history) as past:
            found, place = past.story(id), "the history does not have it"
    if not found:
        raise StatusflowError(f"no incident {id}, which began at {coverage.moment_text(anchor.time)}: {place}")
    return found


def _story_blocks(told: wire.IncidentStory) -> Answer:
    yield Paragraph(told.incident.title)
    facts = layout.facts_of(told)
    for name, text in facts.items():
        yield Paragraph(text, f"  {name}:".ljust(max(map(len, facts)) + 4))
    for title, headings, rows in layout.tables_of(told):
        yield from explanation.section(title, Table([heading.upper() for heading in headings], rows))
