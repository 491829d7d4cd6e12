"""The cases and recordings in tests/data."""

import json

from statusflow.engine import local
from statusflow.ingest.envelopes.decode import decode
from statusflow.model.times import format_time
from tests.support.objects import START
from tests.support.programs import DATA

RECORDINGS = DATA / "recordings"
STORIES = sorted((RECORDINGS / "stories").glob("*.jsonl"))


def json_lines(text):
    """Split at line feeds only: the API server sends U+0085 unescaped."""
    return [json.loads(line) for line in text.split("\n") if line.strip()]


CASES = [case for file in sorted((DATA / "cases").glob("*.jsonl")) for case in json_lines(file.read_text())]


def timed(case, **more):
    """A case's events, a tenth of a second apart unless one says when it comes."""
    events, clock = [], -0.1
    for event in map(dict, case["events"]):
        clock = event.pop("at", clock + 0.1)
        events.append(event | {"time": format_time(START + round(clock, 3))} | more)
    return events


SITUATIONS = json.loads((DATA / "situations" / "expected.json").read_text())
"""By name: a story of an outage, or of what looks like one, and the answer that an operator expects."""


def situation_events(name):
    return json_lines((DATA / "situations" / f"{name}.jsonl").read_text())


def subset(want, got):
    """`got`, cut down to the keys that `want` names, so that a failure shows a readable difference."""
    if isinstance(want, dict) and isinstance(got, dict):
        return {key: subset(value, got[key]) for key, value in want.items() if key in got}
    if isinstance(want, list) and isinstance(got, list) and len(want) == len(got):
        return list(map(subset, want, got))
    return got


def with_times(events):
    """Each event is received when it happens."""
    timed, now = [], 0
    for event in events:
        now = max(now, local.latest_time(local.timed(decode(json.dumps(event).encode()))))
        timed.append((now or START, event))
    return timed


def story_events():
    return [event for story in STORIES for event in json_lines(story.read_text())]


def all_case_events():
    """Each case as a cluster of its own, merged by time."""
    events = (event for case in CASES for event in timed(case, cluster=case["name"]))
    return sorted(events, key=lambda event: event["time"].rstrip("Z"))
