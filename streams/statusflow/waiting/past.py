"""The states that a root has left already, as its record's history tells them."""

from statusflow.model.health import UNWELL, Health
from statusflow.records.readings import Json, seconds

FINISHED = (Health.SUCCEEDED, Health.FAILED)
_TERMINATING = (Health.PROGRESSING, "Terminating")


def is_going(state: Json) -> bool:
    """It is deleted, or is being deleted. The state is a record or an entry of its history."""
    return state["health"] == Health.DELETED or (state["health"], state["reason"]) == _TERMINATING


def finish_of(record: Json) -> Json | None:
    """The record as it was before its removal, if the root had succeeded or failed by then."""
    stayed = [entry for entry in _changes(record) if not is_going(entry)]
    has_finished = is_going(record) and stayed and stayed[-1]["health"] in FINISHED
    return _as_of(record, stayed[-1]) if has_finished else None


def states_since(record: Json, time: float) -> list[Json]:
    """The record as it was in each earlier state that began at that time or later, oldest first.

    A moment of health that was followed by trouble is left out, because a Pod in a crash loop has such moments.
    """
    changes = _changes(record)
    return [
        _as_of(record, entry)
        for number, entry in enumerate(changes[:-1])
        if seconds(entry["time"]) >= time
        and not (entry["health"] == Health.HEALTHY and any(later["health"] in UNWELL for later in changes[number:]))
    ]


def _changes(record: Json) -> list[Json]:
    return [entry for entry in record["history"] if not entry.get("crash")]


def _as_of(record: Json, entry: Json) -> Json:
    """The history keeps only the first cause, and neither message nor details."""
    causes = [entry["cause"]] if entry.get("cause") else []
    return {
        **record,
        **{name: entry[name] for name in ("status", "health", "reason")},
        **dict.fromkeys(("since", "health_since", "updated"), entry["time"]),
        "message": "",
        "details": {},
        "causes": causes,
        "causes_total": len(causes),
        "chain": [],
        "available": None,
        "stuck": False,
        "flapping": False,
        "history": record["history"][: record["history"].index(entry) + 1],
    }
