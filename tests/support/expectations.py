"""Checks what statusflow makes of a recording against one entry of an `expected.json`.

An entry names a `root`, and any of these:

- `health`: the root ends in one of these healths.
- `never`: no event of the root has one of these healths.
- `first_cause`: the final first cause has this `name`. Its JSON has each text of `mentions`, and none of `lacks`.
- `record`: the final record has these values.
- `events`: for each, an event whose type ends in `type` has its `data` and `mentions`. With `count`, so many do.
- `no_events`: no event's type ends in one of these.
- `told`: false if `notify` opens nothing. Otherwise it is true, or says how many it opens (`at_least`, `at_most`).
  One of them comes `by` a time with a `severity`, all are `resolved`, and their text has `mentions` and not `lacks`.
"""

import json

from statusflow import custom_rules
from statusflow.engine.route.trimming import trimmed
from statusflow.ingest.envelopes.decode import decode
from statusflow.ingest.logs.signatures import summarize
from statusflow.kinds.children.evidence import About, Evidence, Topic, as_event
from statusflow.model.times import format_time, parse_time
from statusflow.notify import formatting
from statusflow.notify.dry_run import DryRun
from statusflow.notify.state.rows import NoticeStep
from statusflow.settings import Settings
from tests.support.cases import subset
from tests.support.objects import Replayed

RULES = custom_rules.load([])


def faults(path, expected):
    """Each way in which the answer differs from `expected`, in words."""
    lines = with_logs_read(path.read_bytes().splitlines())
    found = list(_faults_in_replay(Replayed(lines, rules=RULES), expected))
    if "told" in expected:
        found += _faults_in_telling(notices(lines), expected["told"])
    return found


def with_logs_read(lines):
    """A line with a `log` stands for the collector's reading of it, as on a person's own terminal."""
    return [_evidence_of(json.loads(line)) if b'"log":{' in line[:60].replace(b" ", b"") else line for line in lines]


def _evidence_of(line):
    log = line["log"]
    about = About("v1", "Pod", log["namespace"], log["pod"], log["uid"])
    found = Evidence(
        Topic.EXIT, log["container"], log["finishedAt"], exit_code=log["exitCode"], log=summarize(log["text"])
    )
    event = as_event(about, found)
    event.time = parse_time(line["time"])
    return trimmed(event, RULES)


def notices(lines):
    """What a chat would be told."""
    run = DryRun(Settings())
    told = [one for line in lines for one in run.receive(decode(line))]
    return [notice for _, notice in (*told, *run.finish())]


def _fits(want, got):
    return subset(want, got) == want


def _mentions(want, value):
    said = value if isinstance(value, str) else json.dumps(value)
    has_all = all(text in said for text in want.get("mentions", []))
    return has_all and not any(text in said for text in want.get("lacks", []))


def _faults_in_replay(result, want):
    yield from (f"an event was rejected: {rejected}" for rejected in result.rejected)
    record = next((record for record in result.current.values() if _fits(want["root"], record["resource"])), None)
    if record is None:
        yield "the root has no record"
        return
    events = [event for event in result.changes if _fits(want["root"], event["data"]["resource"])]

    if record["health"] not in want.get("health", [record["health"]]):
        yield f"it ends {record['health']}, and not one of {want['health']}"
    for health in set(want.get("never", [])) & {event["data"]["health"] for event in events}:
        yield f"it was {health}"
    if first := want.get("first_cause"):
        cause = next(iter(record["causes"]), None)
        if not (cause and first.get("name", cause["name"]) == cause["name"] and _mentions(first, cause)):
            yield f"the first cause is {cause}, and not like {first}"
    if not _fits(values := want.get("record", {}), record):
        yield f"the record has {subset(values, record)}, and not {values}"
    for kind in want.get("events", []):
        of_type = (event for event in events if event["type"].endswith(kind["type"]))
        count = sum(_fits(kind.get("data", {}), event["data"]) and _mentions(kind, event) for event in of_type)
        if count != kind.get("count", count or 1):
            yield f"{count} events are like {kind}"
    for suffix in want.get("no_events", []):
        if any(event["type"].endswith(suffix) for event in events):
            yield f"it gave {suffix}"


def _faults_in_telling(told, want):
    opened = [notice for notice in told if notice.step in (NoticeStep.OPENED, NoticeStep.SUMMARY)]
    if bool(opened) != bool(want):
        yield f"{len(opened)} incidents were opened, where {'some' if want else 'none'} should be"
        return
    if not isinstance(want, dict):
        return
    if not want.get("at_least", 1) <= len(opened) <= want.get("at_most", len(opened)):
        yield f"{len(opened)} incidents were opened, against {want}"
    resolved = {notice.alert.key for notice in told if notice.step is NoticeStep.RESOLVED}
    if want.get("resolved") and {notice.alert.key for notice in opened} - resolved:
        yield "an incident is never resolved"
    in_time = [notice for notice in opened if format_time(notice.time)[:19] <= want.get("by", "9")[:19]]
    if not any(want.get("severity") in (None, notice.alert.severities[0]) for notice in in_time):
        yield f"no opening is like {want}; the first was at {format_time(opened[0].time)}"
    texts = (formatting.of_notice(notice, None) for notice in told)
    if not _mentions(want, text := "\n".join(line for one in texts for line in (one.title, *one.lines()))):
        yield f"the text does not fit {want}: {text}"
