"""The cases and recordings in tests/data."""

import json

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


def story_events():
    return [event for story in STORIES for event in json_lines(story.read_text())]


def all_case_events():
    """Each case as a cluster of its own, merged by time."""
    events = (event for case in CASES for event in timed(case, cluster=case["name"]))
    return sorted(events, key=lambda event: event["time"].rstrip("Z"))
