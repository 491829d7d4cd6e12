"""Judges the events that a webhook took from `notify`, by themselves and against the incidents that are open."""

from collections import Counter

from statusflow.model.times import parse_time


def counts(taken):
    first, found, open = {}, Counter({"unequal notifications": 0, "resolved without having opened": 0}), set()
    for event in taken:
        if first.setdefault(event["id"], event) is not event:
            found["repeated notifications"] += 1
            found["unequal notifications"] += event != first[event["id"]]
        elif event["type"].endswith(".opened"):
            open.add(event["subject"])
        elif event["type"].endswith(".resolved"):
            found["resolved without having opened"] += not (event["subject"] in open or event["data"]["unopened"])
    return {**found, "notifications": len(first)}


def disagreements(listed, taken):
    """Returns the listed incidents that the receiver does not know of, and those that only it believes to be open."""
    last = {event["subject"]: event for event in {event["id"]: event for event in taken}.values()}
    believed = [event["data"]["incident"] for event in last.values() if not event["type"].endswith(".resolved")]
    told_and_open = set().union(*map(_names, believed))
    last_told = {name: parse_time(event["time"]) for event in taken for name in _names(event["data"]["incident"])}

    def is_told(incident):
        # The alert of a failure ends by itself.
        if incident["expired"]:
            return not _tops(incident).isdisjoint(last_told)
        # A Node that stays down has no open alert once each of its workloads has moved or failed.
        if not any(map(_is_a_broken_workload, incident["roots"])) and (nodes := _nodes(incident)):
            was_told = any(last_told.get(node, 0) >= parse_time(incident["since"]) for node in nodes)
            return was_told or not _names(incident).isdisjoint(told_and_open)
        return not _tops(incident).isdisjoint(told_and_open)

    open = set().union(*(_names(incident) for incident in listed if not incident["expired"]))
    return {
        "incidents untold": [incident for incident in listed if not is_told(incident)],
        "incidents left open": [incident for incident in believed if _names(incident).isdisjoint(open)],
    }


def _is_a_broken_workload(root):
    return root["resource"]["kind"] != "Node" and not root["ended"] and root["health"] != "Failed"


def _names(incident):
    """An alert and a listed incident are the same if they have one of these in common."""
    return _tops(incident) | _nodes(incident)


def _tops(incident):
    return {incident["id"], *(root["id"] for root in incident["roots"])}


def _nodes(incident):
    """A Node may be named as the shared cause, as a root, or as the cause of one root."""
    named = [incident.get("cause")]
    for root in incident["roots"]:
        named += root["resource"], *(cause.get("subject") for cause in root["causes"])
    return {(incident["cluster"], one["name"]) for one in named if one and one["kind"] == "Node"}
