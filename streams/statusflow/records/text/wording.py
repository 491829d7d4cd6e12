"""How records and events are put into words, the same in every command. Nothing here is made printable yet."""

from collections import Counter
from collections.abc import Sequence

from statusflow.kinds.template_digests import RESTART
from statusflow.model import wire
from statusflow.model.health import QUIET, UNWELL, Health
from statusflow.model.times import parse_time
from statusflow.records.derived_fields import began_unseen, health_since, observed_generation, recent_crash
from statusflow.records.events import Event

NOT_SERVING, STILL_SERVING = "not serving", "still serving"

# A status that is itself a health, in our words or kstatus's, could only repeat the health or contradict it.
_HEALTH_WORDS = {*(health.casefold() for health in Health), "current", "inprogress"}
_SYNONYMS = {("Healthy", "ready"), ("Succeeded", "complete"), ("Succeeded", "completed")}
_SPOKEN_UNITS = {"s": "s", "m": "min", "h": "h", "d": "days"}
_FIELDS = {"storage_uri": "model", "gpus": "GPUs", "memory_limit": "memory limit"}
_OBJECTS = ("ConfigMap", "Secret")


def name_of(resource: wire.Resource, *, cluster: bool = False) -> str:
    path = (resource.cluster if cluster else "", resource.namespace, resource.name)
    return "/".join(filter(None, path))


def title_of(resource: wire.Resource) -> str:
    return f"{resource.kind} {name_of(resource, cluster=resource.cluster != 'default')}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def own_word(state: wire.State | wire.Snapshot) -> str:
    """Returns the status that the root's own system gives, unless it only repeats the health."""
    status = state.status
    return "" if status.casefold() in _HEALTH_WORDS or (state.health, status.casefold()) in _SYNONYMS else status


def state_of(state: wire.State | wire.Snapshot) -> str:
    word = own_word(state)
    return f"{state.health} ({word})" if word else state.health.value


def serving(record: wire.Snapshot) -> str:
    """Says whether the root serves, if its health leaves that open."""
    if record.available is False and record.health != Health.DELETED:
        return NOT_SERVING
    return STILL_SERVING if record.available and record.health in UNWELL else ""


def marked_crash(record: wire.Snapshot) -> wire.Cause | None:
    """Returns the recent crash that a list points out. A root that is unwell stands out anyway, with its causes."""
    return None if record.health in UNWELL else recent_crash(record)


def flags_of(record: wire.Snapshot) -> list[str]:
    flags = {
        "stuck": record.stuck,
        "flapping": record.flapping,
        "crashed recently": marked_crash(record) is not None,
        "truncated": record.truncated,
    }
    return [*filter(None, [serving(record)]), *(flag for flag, is_set in flags.items() if is_set)]


def culprit_of(cause: wire.Cause) -> str:
    container = f" [{cause.container}]" if cause.container else ""
    node = f" on {cause.node}" if cause.node else ""
    return f"{cause.kind} {cause.name}{container}{node}"


def cause_text(cause: wire.Cause) -> str:
    return f"{culprit_of(cause)}: {sentence(cause.reason, cause.message)}"


def is_itself(record: wire.Snapshot, child: wire.Cause | wire.Owner) -> bool:
    return (child.kind, child.name) == (record.resource.kind, record.resource.name)


def cause_in(record: wire.Snapshot, cause: wire.Cause) -> str:
    """Does the same as `cause_text`, but leaves out the name if the cause is the root itself."""
    text = cause_text(cause)
    return text.removeprefix(f"{cause.kind} {cause.name}").lstrip(": ") if is_itself(record, cause) else text


def causes_total(record: wire.Snapshot) -> int:
    return max(record.causes_total or 0, len(record.causes))


def own_reason(state: wire.State | wire.Snapshot) -> str:
    """Returns what the root's own system says, without a reason that only repeats the state."""
    repeats = state.reason.casefold() in (state.health.casefold(), state.status.casefold())
    message = state.message.strip(" |") if isinstance(state, wire.Snapshot) else ""
    return sentence("" if repeats else state.reason, message)


def says_besides(record: wire.Snapshot) -> str:
    """Does the same as `own_reason`, but returns nothing if that repeats the first cause."""
    says = own_reason(record)
    return "" if any(cause.message and cause.message in says for cause in record.causes[:1]) else says


def unobserved_generation(record: wire.Snapshot) -> str:
    """Names the spec's generation if the root's controller has not seen it yet."""
    generation, observed = record.generation, observed_generation(record)
    if generation is None or observed is None or observed >= generation or record.health == Health.DELETED:
        return ""
    return f"{generation}, but its controller has seen only {observed}"


def past_state_and_why(record: wire.Snapshot, entry: wire.HistoryEntry) -> tuple[str, str]:
    why = cause_in(record, entry.cause) if entry.cause else own_reason(entry)
    return "crash" if entry.crash else state_of(entry), why


def why_of(record: wire.Snapshot) -> str:
    """Returns the first cause, or else the reason that the root's own system gives."""
    if causes := record.causes:
        more = causes_total(record) - 1
        return cause_in(record, causes[0]) + (f" (+{more:,} more)" if more else "")
    return "" if record.health in QUIET else own_reason(record)


def flagged_why(record: wire.Snapshot) -> str:
    flags, why = flags_of(record), why_of(record)
    if not record.causes and (crash := marked_crash(record)):
        why = cause_in(record, crash)
    return f"({', '.join(flags)}) {why}".rstrip() if flags else why


def sentence(reason: str, message: str) -> str:
    return f"{reason}: {message}" if reason and message else reason or message


def changes_text(changes: Sequence[wire.FieldChange]) -> str:
    """Describes the changes of a spec.

    The same change to several roles of a job is named once, and changes that differ say where they are.
    """
    distinct = {(change.field, change.old, change.new): change.path for change in changes if change.old or change.new}
    edits = Counter(field for field, *_ in distinct)
    texts = [
        f"{_FIELDS.get(field, field)} {old or 'none'} -> {new or 'none'}{f' in {path}' if edits[field] > 1 else ''}"
        for (field, old, new), path in distinct.items()
    ]
    unvalued = (change for change in changes if not (change.old or change.new))
    names = list(dict.fromkeys(f"{one.field} {one.path}" if one.field in _OBJECTS else one.field for one in unvalued))
    if names == [RESTART]:
        texts.append("a restart")
    elif edited := [name for name in names if name != RESTART]:
        texts.append(f"a change of {', '.join(edited)}")
    return ", ".join(texts)


def duration(seconds: float) -> str:
    """Returns a short form for a table, such as `5m`."""
    for size, unit in ((86400, "d"), (3600, "h"), (60, "m")):
        if seconds >= 2 * size:
            return f"{int(seconds // size)}{unit}"
    return f"{max(0, int(seconds))}s"


def spoken(seconds: float) -> str:
    """Returns a form for a sentence, such as `5 min`."""
    short = duration(seconds)
    return f"{short[:-1]} {_SPOKEN_UNITS[short[-1]]}"


def health_age(record: wire.Snapshot, now: float) -> str:
    return f"{'>' if began_unseen(record) else ''}{duration(now - (parse_time(health_since(record)) or now))}"


def place_of(cause: wire.Cause) -> str:
    container = f", container {cause.container}" if cause.container else ""
    node = f", on Node {cause.node}" if cause.node else ""
    return f"{cause.kind} {cause.name}{container}{node}"


def pool_and_zone(node: wire.CauseSubject) -> str:
    return ", ".join(f"{name} {value}" for name, value in (("pool", node.pool), ("zone", node.zone)) if value)


def suspect_of(record: wire.Snapshot) -> wire.SpecChange | None:
    """Returns the change that may explain the first cause."""
    return record.causes[0].change if record.causes else None


def last_change_of(record: wire.Snapshot, now: float) -> str:
    """Describes the suspected change, or else the last one. Only a suspect is timed relative to the failure."""
    if not (change := suspect_of(record) or record.last_change):
        return ""
    what, changed = changes_text(change.changes), parse_time(change.time) or now
    # The cause's time moves on in a crash loop, and would make an attempted fix look like the culprit.
    broke = parse_time(health_since(record)) or now
    if record.health in UNWELL and changed > broke:
        return f"{what}, {spoken(now - changed)} ago, when it was {record.health} already"
    if record.health not in UNWELL or not suspect_of(record):
        return f"{what}, {spoken(now - changed)} ago"
    return f"{record.health} {spoken(broke - changed)} after {what}"


def what_happened(event: Event) -> str:
    match data := event.data:
        case wire.MilestoneData():
            return f"{data.milestone}: {data.revision} at {data.percent}%"
        case wire.StuckData():
            return f"stuck: {state_of(data)} for {duration(data.seconds)}"
        case wire.FlappingData():
            return f"flapping: Degraded {data.count} times"
        case wire.SpecChangedData():
            return "spec changed"
        case wire.ContainerFailedData():
            return "container crashed"
    transition, serves = _transition(event.previous, data), serving(data)
    if transition.startswith("still "):
        serves = serves.removeprefix("still ")
    return f"{transition}, {serves}" if serves else transition


def _transition(previous: wire.State | None, data: wire.Snapshot) -> str:
    after = state_of(data)
    if not previous:
        return after
    if previous.health != data.health:
        return f"{previous.health} -> {after}"
    if own_word(previous) and own_word(data) and previous.status != data.status:
        return f"{data.health} ({previous.status} -> {data.status})"
    return f"still {after}"


def detail_of(event: Event) -> str:
    """Returns the cause or the change, which is printed after `what_happened`."""
    match data := event.data:
        case wire.SpecChangedData():
            return changes_text(data.changes)
        case wire.ContainerFailedData():
            return cause_in(data, data.cause)
    # Nothing else would tell one "still Healthy" from the next.
    same = event.previous and state_of(event.previous) == state_of(data)
    return why_of(data) or (data.reason if same and data.health in QUIET else "")
