"""Judges what came out of Kafka against an offline replay of what went in. It reads with librdkafka."""

import json
from collections import Counter


def first_copies(records, faults):
    first = {}
    for record in records:
        value = record.value()
        event = json.loads(value)
        if event["id"] not in first:
            first[event["id"]] = value, event
        else:
            faults["repeats"] += 1
            faults["unequal repeats"] += value != first[event["id"]][0]
    return first


def compare(found, expected, what, faults, view):
    def seen(value):
        return value if view is None else json.loads(value) | {"data": view(json.loads(value)["data"])}

    expected = {json.loads(value)["id"]: seen(value) for value in expected}
    faults[f"lost {what}"] += len(expected.keys() - found.keys())
    faults[f"invented {what}"] += sum(expected.get(id) != seen(value) for id, (value, _) in found.items())
    faults[what] += len(found)


def check_order(events, faults):
    """Needs no replay: this is what any subscriber could check."""
    sequences, states = {}, {}
    for event in events:
        data = event["data"]
        root = data["resource"]["cluster"], data["resource"]["uid"]
        faults["gaps or reorderings"] += data["sequence"] != sequences.get(root, 0) + 1
        sequences[root] = data["sequence"]
        if event["type"] == "io.statusflow.status.changed":
            faults["wrong previous"] += data["previous"] != states.get(root)
            states[root] = {field: data[field] for field in ("status", "health", "reason")}


def wrong_records(current, expected, view=None):
    if view:
        current, expected = ({key: view(record) for key, record in records.items()} for records in (current, expected))
    return sum(current.get(key) != expected.get(key) for key in current.keys() | expected.keys())


COUNTS = ("changes", "actions", "stuck events", "repeats", "notifications", "repeated notifications")


def verify(pipeline, changes, actions, current, view=None, *, deleted=(), poisoned=0):
    """`changes` and `actions` are the replay's bytes. Every count but those in COUNTS must be 0.

    With a `view`, only what that makes of a record or an event's data is compared, rather than every byte.
    `deleted` are the records of earlier topics of changes, and `poisoned` is how many inputs were sent to be rejected.
    """
    faults = Counter()
    found = first_copies([*deleted, *pipeline.records("changes")], faults)
    compare(found, changes, "changes", faults, view)
    check_order((event for _, event in found.values()), faults)
    compare(first_copies(pipeline.records("actions"), faults), actions, "actions", faults, view)
    faults["wrong records"] += wrong_records(pipeline.current(), current, view)
    rejected = {(letter["time"], letter["partition"], letter["offset"]) for letter in pipeline.messages("dead-letters")}
    faults["dead letters too many or too few"] += abs(len(rejected) - poisoned)
    return faults


def violations(counts):
    return {name: count for name, count in counts.items() if count and name not in COUNTS}
