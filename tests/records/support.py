"""Records made to measure, and a read model that holds them."""

import json

import msgspec

from statusflow.engine.state import keys
from statusflow.model import event_types, wire
from statusflow.records.read_model import ReadModel
from tests.support.objects import Replayed, deployment

_REPLAYED = Replayed([deployment()])
[_RECORD], [_CHANGE] = _REPLAYED.current.values(), _REPLAYED.changes
_SINCE_0_1 = (
    *("available", "health_since", "causes_total", "chain"),
    *("generation", "observed_generation", "last_change", "gpus", "episode"),
    *("unlisted_causes", "recent_crash"),
)

NEW_IMAGE = {"field": "image", "path": "template.spec.containers[app]", "old": "server:1", "new": "server:2"}


def record(name="web", **fields):
    """A healthy Deployment, but for `fields`, which may also be those of its resource."""
    of_resource = {field: fields.pop(field) for field in _RECORD["resource"] if field in fields}
    return _RECORD | fields | {"resource": _RECORD["resource"] | {"name": name, "uid": f"uid-{name}"} | of_resource}


def node(name, **fields):
    return record(name, group="", kind="Node", namespace="", **fields)


def cause(reason="OOMKilled", name="web-1", **fields):
    return {"kind": "Pod", "name": name, "reason": reason, "message": ""} | fields


def top_of(record):
    """What a part of this root has as its `part_of`."""
    return {field: record["resource"][field] for field in ("group", "kind", "name", "uid")}


def as_released(record):
    """As release 0.1 wrote it."""

    def without(fields, *names):
        return {name: value for name, value in fields.items() if name not in names}

    history = [without(entry, "cause", "crash") for entry in record["history"]]
    return without(record, *_SINCE_0_1) | {
        "resource": without(record["resource"], "part_of", "generate_name", "muting"),
        "history": history,
    }


def change(record, type=event_types.CHANGED, *, was=None, **data):
    """An event that leaves its root as `record`. `was` is the health before."""
    snapshot = {name: value for name, value in record.items() if name != "history"}
    if type == event_types.CHANGED:
        previous = was and {"status": was, "health": was, "reason": ""}
        data = {"previous": previous, "seconds_in_previous": None, "recovered": False} | data
    return _CHANGE | {"type": type, "data": snapshot | {"initial": False} | data}


def edited(record):
    return change(record, event_types.SPEC_CHANGED, changes=[NEW_IMAGE])


def crashed(record):
    crash = cause(container="app", node="gpu-1", message="exit code 137", exit_code=137)
    return change(record, event_types.CONTAINER_FAILED, cause=crash)


def key_of(record):
    cluster, group, kind, namespace, name, uid = map(
        record["resource"].get, ("cluster", "group", "kind", "namespace", "name", "uid")
    )
    return f"{keys.object_key(cluster, (group, kind), namespace, name, uid)}/{keys.join(uid)}"


def typed(record):
    return msgspec.convert(record, wire.Record)


def by_key(*records):
    return {key_of(record): record for record in records}


def model_of(records):
    model = ReadModel()
    for key, record in records.items():
        assert model.apply_record(key, json.dumps(record).encode())
    return model


def names(entries):
    return [entry.name for entry in entries]
