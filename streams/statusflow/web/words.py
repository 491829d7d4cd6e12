"""What the page says of a root or an event. It is made by the functions that the commands use, so both say the same.

`contract` describes each of these for the API's users.
"""

from typing import Any

from statusflow.model import wire
from statusflow.model.health import Health
from statusflow.records import derived_fields
from statusflow.records.events import Event
from statusflow.records.text import wording

Json = dict[str, Any]


def of_row(record: wire.Snapshot) -> Json:
    """A `RowWords`."""
    return {
        "status": wording.own_word(record),
        "flags": wording.flags_of(record),
        "why": wording.why_of(record),
        "culprit": _culprit(record),
        "began_unseen": derived_fields.began_unseen(record),
    }


def of_detail(record: wire.Record, now: float) -> Json:
    """A `DetailWords`."""
    says, suspect, last = wording.own_reason(record), wording.suspect_of(record), record.last_change
    is_repeated = any(cause.message and cause.message in says for cause in record.causes[:1])
    is_another = suspect and last and (last.time, last.generation) != (suspect.time, suspect.generation)
    return of_row(record) | {
        "says": "" if is_repeated else says,
        "change": wording.last_change_of(record, now),
        "other_change": wording.changes_text(last.changes) if last and is_another else "",
        "generation": _generation(record),
        "places": [wording.place_of(cause) for cause in record.causes],
        "history": [_of_history_entry(record, entry) for entry in record.history],
    }


def of_affected(record: wire.Affected, team_label: str) -> Json:
    """An `AffectedWords`."""
    suspect = wording.suspect_of(record)
    return of_row(record) | {
        "team": record.resource.labels.get(team_label, ""),
        "suspect": wording.changes_text(suspect.changes) if suspect else "",
    }


def of_event(event: Event) -> Json:
    """An `EventWords`."""
    return {
        "what": wording.what_happened(event),
        "state": wording.state_of(event.data),
        "why": wording.detail_of(event),
    }


def _culprit(record: wire.Snapshot) -> str:
    if not record.causes:
        return ""
    first = record.causes[0]
    return wording.cause_in(record, first).removesuffix(wording.sentence(first.reason, first.message)).rstrip(": ")


def _generation(record: wire.Snapshot) -> str:
    generation, observed = record.generation, derived_fields.observed_generation(record)
    if generation and observed is not None and observed < generation and record.health != Health.DELETED:
        return f"{generation}, but its controller has seen only {observed}"
    return str(generation or "")


def _of_history_entry(record: wire.Record, entry: wire.HistoryEntry) -> Json:
    why = wording.cause_in(record, entry.cause) if entry.cause else wording.own_reason(entry)
    return {"state": "crash" if entry.crash else wording.state_of(entry), "why": why}
