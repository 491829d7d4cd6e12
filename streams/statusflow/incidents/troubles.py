"""What one top's record says is wrong with it, or was."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile

from statusflow.engine.evaluate.change_detection import INVENTORY_AGE
from statusflow.engine.state.formats import clip
from statusflow.kinds.declaration import NODE
from statusflow.model.health import UNWELL, Health
from statusflow.records.entries import Entry
from statusflow.records.readings import Json, came_before, health_since, is_lost, seconds
from statusflow.records.text.wording import causes_total

_MAX_TEXT_BYTES = 600
# What the Pods of a lost Node are followed by, until their replacements have a place and have started.
_AFTERMATH = frozenset(
    ("Unschedulable", "NotReady", "Unhealthy", "FailedAttachVolume", "FailedMount", "StuckTerminating")
) | frozenset(("DisruptionTarget", "FailedScheduling"))


@dataclass(frozen=True, slots=True)
class Trouble:
    entry: Entry
    root: Json
    """An `Affected`."""
    loss: Json | None
    """The cause by which a lost Node began it."""
    is_inventory: bool
    """It was so already when statusflow first saw the top."""
    is_over: bool = False
    """It is known only from the history."""

    @property
    def began(self) -> float:
        return seconds(health_since(self.root))

    @property
    def is_failure(self) -> bool:
        return bool(self.root["health"] == Health.FAILED)

    @property
    def is_node(self) -> bool:
        return (self.entry.group, self.entry.kind) == NODE

    @property
    def is_critical(self) -> bool:
        is_down = self.root["health"] in UNWELL and not self.root.get("available")
        return self.is_failure or (is_down and not self.is_over)

    @property
    def severity(self) -> str:
        return "critical" if self.is_critical else "warning"


def is_between_falls(entry: Entry) -> bool:
    """A flapping top that has succeeded or was suspended has no next fall to wait for."""
    return entry.flapping and entry.health in (Health.HEALTHY, Health.PROGRESSING)


def present(entry: Entry, record: Json) -> Trouble | None:
    """A flapping top is in trouble between its falls too, as it was in the last of them."""
    if entry.health in UNWELL or entry.stuck:
        return _trouble(entry, record, record, _stay(record["history"]))
    if is_between_falls(entry):
        falls = _falls(record)
        state = {**_as_then(record, falls[-1], falls[0]), "available": record.get("available")}
        return _trouble(entry, record, state, [])
    return None


def past(entry: Entry, record: Json, hold: float) -> Trouble | None:
    """The latest that is over, and was a failure or lasted for `hold`. The reader may have been away, or too slow."""
    changes = _changes(record)
    for end in range(len(changes) - 1, 0, -1):
        if changes[end]["health"] in UNWELL or changes[end - 1]["health"] not in UNWELL:
            continue
        stay = _stay(changes[:end])
        unwell = list(takewhile(lambda change: change["health"] in UNWELL, reversed(stay)))[::-1]
        failures = [change for change in unwell if change["health"] == Health.FAILED]
        if failures or seconds(changes[end]["time"]) - seconds(unwell[0]["time"]) >= hold:
            state = _as_then(record, (failures or unwell)[-1], (failures or unwell)[0])
            return _trouble(entry, record, state, stay, is_over=True)
    return None


def _changes(record: Json) -> list[Json]:
    return [entry for entry in record["history"] if not entry.get("crash")]


def _falls(record: Json) -> list[Json]:
    """Of a flapping top. Later changes may have pushed them all out of its history, and then one stands in for them."""
    falls = [past for past in _changes(record) if past["health"] == Health.DEGRADED]
    time = record["history"][0]["time"] if record["history"] else record["since"]
    return falls or [{"status": "Degraded", "health": Health.DEGRADED.value, "reason": "Flapping", "time": time}]


def _stay(history: Sequence[Json]) -> list[Json]:
    """The changes at its end since the top was last out of trouble, oldest first."""
    changes = (entry for entry in reversed(history) if not entry.get("crash"))
    return list(takewhile(lambda entry: entry["health"] in UNWELL or entry.get("cause"), changes))[::-1]


def _as_then(record: Json, last: Json, first: Json) -> Json:
    causes = [last["cause"]] if last.get("cause") else []
    state = {name: last[name] for name in ("status", "health", "reason")}
    unknown: Json = {"message": "", "available": None, "chain": []}
    return {**record, **state, **unknown, "causes": causes, "causes_total": len(causes), "health_since": first["time"]}


def _trouble(entry: Entry, record: Json, state: Json, stay: Sequence[Json], *, is_over: bool = False) -> Trouble:
    root = {name: value for name, value in state.items() if name != "history"}
    causes = [{**cause, "message": clip(cause["message"], _MAX_TEXT_BYTES)} for cause in state["causes"][:1]]
    root |= {"id": entry.id, "causes": causes, "causes_total": causes_total(state), "details": {}}
    root["message"] = clip(state["message"], _MAX_TEXT_BYTES)
    return Trouble(entry, root, _loss(state, stay), _is_inventory(record, state), is_over)


def _loss(state: Json, stay: Sequence[Json]) -> Json | None:
    """An evicted Pod leaves the record, and its replacement finds no place. That is still the Node's doing."""
    causes: list[Json] = [*state["causes"][:1], *(change["cause"] for change in reversed(stay) if change.get("cause"))]
    loss = next((cause for cause in causes if cause["reason"] not in _AFTERMATH), None)
    if not (loss and is_lost(loss) and loss.get("node")):
        return None
    broke = next((change for change in stay if change["health"] in UNWELL), None)
    # A Node that is lost again dates the cause anew.
    began_so = not broke or (broke.get("cause") and is_lost(broke["cause"]))
    return None if broke and not began_so and came_before(broke["time"], loss) else loss


def _is_inventory(record: Json, state: Json) -> bool:
    first_seen, created = seconds(record["first_seen"]), seconds(record["resource"]["created"])
    was_seen_well = any(change["health"] == Health.HEALTHY for change in record["history"])
    is_old = bool(created) and first_seen - created > INVENTORY_AGE
    return is_old and seconds(health_since(state)) <= first_seen and not was_seen_well
