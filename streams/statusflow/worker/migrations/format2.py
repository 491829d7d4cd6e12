"""Reads rows and facts as release 0.2 stored them, and gives them in today's types.

The frames are the same as today's. What differs is that children's facts, Events and what the diagnosis remembers were
arrays, whose fields were known by their position. This module gives each position its name.
"""

from collections.abc import Callable, Sequence
from typing import Any

import msgspec

from statusflow.diagnosis.rule import Rule
from statusflow.diagnosis.rules import (
    claims,
    crashes,
    deleted_failures,
    departures,
    lost_nodes,
    outages,
    retries,
)
from statusflow.engine.state import formats
from statusflow.engine.state.facts import AnyChildFacts, Fact, Tick
from statusflow.engine.state.rows import Row
from statusflow.kinds.children import controllers, pod_reasons
from statusflow.kinds.children.findings import Ending, Finding, Origin
from statusflow.kinds.children.pod_causes import eviction
from statusflow.kinds.children.refusals import refusal
from statusflow.kinds.conditions import Condition
from statusflow.model.reasons import BY_WORD
from statusflow.model.times import parse_time

VERSION = 2

Array = list[Any]
Named = dict[str, Any]

_POD = (
    "phase broken leaving causes kept node ready grace gpus belongs_to_node unready crash deletion lingering is_drained"
    " warnings lost_at is_excused training"
)
_CONTROLLER = "causes warnings lacks_pods since"
_SCHEDULER = "causes warnings holds"
_CHILD_FIELDS = {
    **dict.fromkeys(("pod", "auxiliary pod", "training pod", "trainjob pod"), _POD),
    **dict.fromkeys(("controller", "replicaset"), _CONTROLLER),
    **dict.fromkeys(
        ("kueue workload", "own kueue workload", "volcano pod group", "coscheduling pod group"), _SCHEDULER
    ),
    "claim": "causes warnings is_unbound",
    "node": "ready",
    "knative": "component status",
    "deployment": "old_replicas_remain",
    "taskresource": "phase since failure",
    "cloudpods": "name status since hypervisor restart_count",
    "nothing": "",
}
_NESTED_FIELDS = {
    "unready": "since has_served may_have_served running progressed_at",
    "deletion": "began deadline",
    "lingering": "since running",
    "training": "pending ends_scan issue failure",
    "issue": "reason message pod_reason",
    "failure": "reason message pod_reason exit_code",
}
_FINDING = "rank reason message container time exit_code ending probe"
_EVENT = "reason message first last container probe"
_ACTIVITY = "wants_to_serve serving pods_decide rolling unready_replicas lacks_pods idle paused fails_together"
_RECALL = (
    "has_been_up down_since is_out edited_at stopped_at disrupted_at replacement rounds loop crash_told deleted_failure"
)
_ROUND = "time created first counts replaced_at in_place"

# The tags of rows and facts, and the positions within their frames that hold something to convert.
_FACT, _OBJECT_ROW, _STATUS_ROW = 0, 0, 1
_FACT_IN_ROW, _RECORD_IN_ROW, _WAS_READY_IN_ROW, _RECALL_IN_ROW = 2, 8, 14, 22
_ROOT_IN_FACT, _LINKS_IN_FACT, _EVENT_IN_FACT = 5, 6, 10
_RESOURCE_IN_ROOT, _ACTIVITY_IN_ROOT, _FACTS_IN_LINK = 0, 3, 2
# A finding had a rank in place of a code.
_REQUEUED_RANK, _CANNOT_START_RANK = 1, 3


def decode_fact(stored: bytes) -> Fact | Tick:
    fact: Fact | Tick = formats.unpack_fact(stored, VERSION, lambda packed: _decode(packed, _fact, Fact | Tick))
    return fact


def decode_row(stored: bytes) -> Row:
    row: Row = formats.unpack_row(stored, VERSION, lambda packed: _decode(packed, _row, Row))
    return row


def child_facts(stored: Array, **later: Array) -> AnyChildFacts:
    """Format 1 stored most of these in the same way. `later` are fields beyond the end of the array."""
    facts: AnyChildFacts = msgspec.convert(_child(stored) | _with_nested(later), AnyChildFacts)
    return facts


def _decode(packed: bytes, convert: Callable[[Array], Array], type: Any) -> Any:
    try:
        return msgspec.convert(convert(msgspec.msgpack.decode(packed, type=list)), type)
    except (LookupError, TypeError, AttributeError) as error:
        raise msgspec.ValidationError(f"it has no shape of format 2: {error!r}") from None


def _named(names: str, values: Sequence[Any]) -> Named:
    """An array may end early, where the rest has its defaults."""
    return dict(zip(names.split(), values, strict=False))


def _convert_at(frame: Array, position: int, convert: Callable[[Any], Any]) -> None:
    if position < len(frame) and frame[position] is not None:
        frame[position] = convert(frame[position])


def _row(row: Array) -> Array:
    if row[0] == _OBJECT_ROW:
        _convert_at(row, _FACT_IN_ROW, _fact)
    elif row[0] == _STATUS_ROW:
        _convert_at(row, _RECALL_IN_ROW, lambda recall: _rule_states(_recall(recall, row), row[_RECORD_IN_ROW]))
    return row


def _recall(stored: Array, row: Array) -> Named:
    recall, record = _named(_RECALL, stored), row[_RECORD_IN_ROW]
    if record and _is_daemon_set(record["resource"]):
        recall["has_been_up"] = row[_WAS_READY_IN_ROW]
    return recall


def _is_daemon_set(resource: Named) -> bool:
    """Release 0.2 knew no outage of a DaemonSet, so it noted neither that one wants to serve nor that it has."""
    return (resource["group"], resource["kind"]) == ("apps", "DaemonSet")


def _fact(fact: Array) -> Array:
    if fact[0] == _FACT:
        _convert_at(fact, _ROOT_IN_FACT, _root)
        _convert_at(fact, _LINKS_IN_FACT, lambda links: list(map(_link, links)))
        _convert_at(fact, _EVENT_IN_FACT, lambda event: _named(_EVENT, event))
    return fact


def _root(root: Array) -> Array:
    _convert_at(root, _ACTIVITY_IN_ROOT, lambda activity: _activity(activity, root[_RESOURCE_IN_ROOT]))
    return root


def _activity(stored: Array, resource: Named) -> Named:
    activity = _named(_ACTIVITY, stored)
    if _is_daemon_set(resource):
        activity["wants_to_serve"] = bool(activity.get("serving") or activity.get("unready_replicas"))
    return activity


def _link(link: Array) -> Array:
    _convert_at(link, _FACTS_IN_LINK, _child)
    return link


def _child(stored: Array) -> Named:
    tag, *values = stored
    fields = _with_nested(_named(_CHILD_FIELDS[tag], values))
    if tag in ("claim", "node"):
        return {"type": "parts", "parts": _claim_parts(fields) if tag == "claim" else _node_parts(fields)}
    for name in {"causes", "kept"} & fields.keys():
        fields[name] = [_finding(finding, tag) for finding in fields[name]]
    if fields.get("crash"):
        fields["crash"] = _finding(fields["crash"], tag)
    return {"type": tag, **fields}


def _with_nested(fields: Named) -> Named:
    """A TaskResource's `failure` is a text, where a training Pod's is an array."""
    for name in _NESTED_FIELDS.keys() & fields.keys():
        if isinstance(fields[name], list):
            fields[name] = _with_nested(_named(_NESTED_FIELDS[name], fields[name]))
    return fields


def _claim_parts(fields: Named) -> dict[str, bytes] | None:
    return {claims.CLAIM_STATE.name: formats.pack(claims.UnboundClaim())} if fields.get("is_unbound") else None


def _node_parts(fields: Named) -> dict[str, bytes] | None:
    ready = msgspec.convert(fields.get("ready"), Condition | None)
    if not ready or ready.status == "True":
        return None
    return {lost_nodes.UNREADY.name: formats.pack(lost_nodes.UnreadyNode(ready.since, ready.message or ready.reason))}


def _finding(stored: Array, tag: str = "pod") -> Finding:
    old = _named(_FINDING, stored)
    word, message, time = old["reason"], old["message"], old.get("time")
    if _CHILD_FIELDS[tag] == _CONTROLLER:
        return refusal(word, message, time)
    if word == pod_reasons.EVICTED.code and _CHILD_FIELDS[tag] == _POD:
        return eviction(message, time)

    if "kueue" in tag or word == "NotEnqueued":
        reason = controllers.REQUEUED if old["rank"] == _REQUEUED_RANK else controllers.QUEUED
    elif _CHILD_FIELDS[tag] == _SCHEDULER:
        reason = controllers.GANG_WAITS
    else:
        usual = pod_reasons.CANNOT_START if old["rank"] == _CANNOT_START_RANK else pod_reasons.POD_FAILED
        reason = BY_WORD.get(word, usual)
    exit_code, is_restarted = old.get("exit_code"), reason is pod_reasons.CRASH_LOOP
    return Finding(
        reason.code,
        message,
        old.get("container"),
        time,
        exit_code,
        Ending(old.get("ending", 0)),
        word if word != reason.code else "",
        was_killed=bool(old.get("probe")),
        log="previous" if is_restarted else None if exit_code is None else "current",
    )


def _blamed(stored: Array) -> Finding:
    kind, name, address, uid, node, finding = stored
    return msgspec.structs.replace(_finding(finding), origin=Origin(kind, name, address, uid, node or ""))


def _round(stored: Array) -> retries.Round:
    fields = _named(_ROUND, stored)
    fields["first"] = _blamed(fields["first"])
    return retries.Round(**fields)


def _losses(record: Named | None) -> tuple[Finding, ...]:
    """Release 0.2 took the Nodes that a failed job had lost from its last record."""
    code = lost_nodes.NODE_NOT_READY.code
    lost = (cause for cause in record["causes"] if cause["reason"] == code) if record else ()
    return tuple(
        Finding(
            code,
            cause["message"],
            time=parse_time(cause.get("time") or ""),
            ending=Ending.DISRUPTION,
            origin=Origin(cause["kind"], cause["name"], node=cause.get("node") or ""),
        )
        for cause in lost
        if record and record["health"] == "Failed"
    )


def _rule_states(recall: Named, record: Named | None) -> dict[str, bytes]:
    def of(*names: str) -> Named:
        return {name: recall[name] for name in names if name in recall}

    deleted_at, blamed = recall.get("deleted_failure") or (None, ())
    loop, generation = recall.get("loop"), record.get("generation") if record else None
    states: dict[Rule[Any], object] = {
        crashes.RULE: crashes.Crashes(recall.get("crash_told")),
        deleted_failures.RULE: deleted_failures.DeletedFailure(deleted_at, tuple(map(_blamed, blamed))),
        departures.RULE: departures.Departures(**of("stopped_at", "disrupted_at")),
        lost_nodes.RULE: lost_nodes.Losses(lost_nodes.Replacement(recall.get("replacement", 0)), _losses(record)),
        outages.RULE: outages.Outage(**of("has_been_up", "down_since", "is_out", "edited_at"), generation=generation),
        retries.RULE: retries.Retries(tuple(map(_round, recall.get("rounds", ()))), loop and _blamed(loop)),
    }
    return {rule.name: formats.pack(state) for rule, state in states.items() if state != rule.unpack(None)}
