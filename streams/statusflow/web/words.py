"""What the page says of a root or an event. It is made by the functions that the commands use, so both say the same.

`contract` describes each of these for the API's users.
"""

from typing import Any

from statusflow.model import wire
from statusflow.model.queues import Queue
from statusflow.records import derived_fields
from statusflow.records.events import Event
from statusflow.records.text import queue_wording, wording

Json = dict[str, Any]


def of_row(record: wire.Snapshot) -> Json:
    """Returns the fields of `RowWords`."""
    return {
        "status": wording.own_word(record),
        "flags": wording.flags_of(record),
        "why": wording.why_of(record),
        "culprit": _culprit(record),
        "began_unseen": derived_fields.began_unseen(record),
    }


def of_detail(record: wire.Record, now: float) -> Json:
    """Returns the fields of `DetailWords`."""
    crash, suspect, last = wording.marked_crash(record), wording.suspect_of(record), record.last_change
    is_another = suspect and last and (last.time, last.generation) != (suspect.time, suspect.generation)
    return of_row(record) | {
        "says": wording.says_besides(record),
        "crash": wording.cause_in(record, crash) if crash else "",
        "change": wording.last_change_of(record, now),
        "other_change": wording.changes_text(last.changes) if last and is_another else "",
        "generation": wording.unobserved_generation(record) or str(record.generation or ""),
        "places": [wording.place_of(cause) for cause in record.causes],
        "history": [_of_history_entry(record, entry) for entry in record.history],
    }


def of_affected(record: wire.Affected, team_label: str) -> Json:
    """Returns the fields of `AffectedWords`."""
    suspect = wording.suspect_of(record)
    return of_row(record) | {
        "team": record.resource.labels.get(team_label, ""),
        "suspect": wording.changes_text(suspect.changes) if suspect else "",
    }


def of_event(event: Event) -> Json:
    """Returns the fields of `EventWords`."""
    return {
        "what": wording.what_happened(event),
        "state": wording.state_of(event.data),
        "why": wording.detail_of(event),
    }


def of_queue(queue: Queue) -> Json:
    """Returns the fields of `QueueWords`."""
    return {
        "place": queue_wording.place(queue),
        "holders": queue_wording.holders(queue),
        "others": queue_wording.others(queue),
    }


def _culprit(record: wire.Snapshot) -> str:
    if not record.causes:
        return ""
    first = record.causes[0]
    return wording.cause_in(record, first).removesuffix(wording.sentence(first.reason, first.message)).rstrip(": ")


def _of_history_entry(record: wire.Record, entry: wire.HistoryEntry) -> Json:
    state, why = wording.past_state_and_why(record, entry)
    return {"state": state, "why": why}
