"""Checks that the events which a webhook took from `notify` are consistent, and match the open incidents."""

import re
from collections import Counter
from fnmatch import fnmatch

from statusflow.diagnosis.catalogue import family_of
from statusflow.model.times import parse_time


def counts(taken):
    """Counts the notifications, their repeats, and those that contradict an earlier one."""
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
    believed_ids, believed_nodes = _union(_ids, believed), _union(_nodes, believed)
    ever_told = _union(_ids, (event["data"]["incident"] for event in taken))
    named_with_workloads_at = {
        node: parse_time(event["time"])
        for event in taken
        if _workloads(event["data"]["incident"])
        for node in _nodes(event["data"]["incident"])
    }

    def is_told(incident):
        if incident["expired"]:  # the alert of a failure ends by itself
            return not _ids(incident).isdisjoint(ever_told)
        if not _ids(incident).isdisjoint(believed_ids) or any(_is_its_sweep(one, incident) for one in believed):
            return True
        if any(not root["ended"] and root["health"] != "Failed" for root in _workloads(incident)):
            return False
        # A Node that stays down needs no open alert if it was named in that of a workload which has moved or failed.
        since = parse_time(incident["since"])
        return any(node in believed_nodes or named_with_workloads_at.get(node, 0) >= since for node in _nodes(incident))

    open = [incident for incident in listed if not incident["expired"]]
    open_ids, open_nodes = _union(_ids, open), _union(_nodes, open)

    def is_open(incident):
        # A listed incident leaves its Node out of its roots once it has workloads.
        is_of_an_open_node = not _workloads(incident) and not _nodes(incident).isdisjoint(open_nodes)
        is_of_an_open_sweep = any(_is_its_sweep(incident, one) for one in open)
        return is_of_an_open_node or is_of_an_open_sweep or not _ids(incident).isdisjoint(open_ids)

    return {
        "incidents untold": [incident for incident in listed if not is_told(incident)],
        "incidents left open": [incident for incident in believed if not is_open(incident)],
    }


def _union(part, incidents):
    return set().union(*map(part, incidents))


def _ids(incident):
    """An alert and a listed incident are the same if they have one of these in common."""
    return {incident["id"], *(root["id"] for root in incident["roots"])}


def _is_its_sweep(alert, incident):
    """Later runs join a sweep's alert without a notification, and the runs that it named may have left by now."""
    sweep = alert.get("cause")
    return bool(sweep and sweep["kind"] == "Sweep" and alert["cluster"] == incident["cluster"]) and any(
        root["resource"]["namespace"] == sweep["namespace"]
        and fnmatch(root["resource"]["name"], sweep["name"])
        and re.search(f" with {family_of(root['causes'][0]['reason'])}[:,]", alert["title"])
        for root in incident["roots"]
        if root["causes"] and not root["ended"]
    )


def _workloads(incident):
    return [root for root in incident["roots"] if root["resource"]["kind"] != "Node"]


def _nodes(incident):
    """A Node may be named as the shared cause, as a root, or as the cause of one root."""
    named = [incident.get("cause")]
    for root in incident["roots"]:
        named += root["resource"], *(cause.get("subject") for cause in root["causes"])
    return {(incident["cluster"], one["name"]) for one in named if one and one["kind"] == "Node"}
