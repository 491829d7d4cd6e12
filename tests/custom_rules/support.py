"""Rule files written on the spot, and one custom kind for them to judge."""

import textwrap

from statusflow import custom_rules
from statusflow.engine.route.intake import Rules
from tests.support.objects import Replayed, event, owned_by, pod
from tests.support.programs import ROOT

EXAMPLES = ROOT / "examples"
HEALTHY = 'return {status = "Healthy"}'

# What no script may get away with, and what its roots are told.
MISBEHAVING = {
    "Loop": ("while true do end", "ran too long"),
    "Hog": ('local t = {} for i = 1, 1e9 do t[i] = string.rep("x", 1e6) .. i end', "too much memory"),
    "Pattern": ('string.find(string.rep("a", 200), string.rep("a*", 40) .. "b")', "ran too long"),
    "Io": ('io.open("/dev/null")', "health.lua:1: attempt to index global 'io'"),
    "Execute": ('os.execute("true")', "health.lua:1: attempt to call field 'execute'"),
}


class Folder:
    def __init__(self, path):
        self.path = path
        path.mkdir()

    def write(self, name, text):
        file = self.path / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(text if isinstance(text, bytes) else textwrap.dedent(text).lstrip("\n").encode())
        return file

    def lua(self, script, key="example.com/Widget"):
        self.write(f"{key}/health.lua", script)
        return self

    def load(self):
        return custom_rules.load([str(self.path)])

    def records(self, *events):
        return records(events, self.load())

    def record(self, **fields):
        return self.records(widget(**fields))["w"]


def records(events, loaded: Rules):
    """By name."""
    replayed = Replayed(events, rules=loaded)
    assert not replayed.rejected
    return {record["resource"]["name"]: record for record in replayed.current.values()}


def widget(name="w", kind="Widget", **fields):
    return event("example.com/v1", kind, name, **fields)


def broken_pod(**metadata):
    metadata = metadata or {"ownerReferences": owned_by("example.com/v1", "Widget", "w")}
    return pod("broken", of=None, waiting="ImagePullBackOff", **metadata)


def verdict(record):
    return record["status"], record["health"], record["reason"], record["message"]


def blamed(record):
    return [(cause["name"], cause["reason"]) for cause in record["causes"]]


def conditions(**statuses):
    """`Ready=True`, or `Ready=(False, reason, message)`."""
    details = {type: value if isinstance(value, tuple) else (value,) for type, value in statuses.items()}
    return {
        "conditions": [
            dict(zip(("type", "status", "reason", "message"), (type, str(status), *more), strict=False))
            for type, (status, *more) in details.items()
        ]
    }
