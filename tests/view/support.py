"""Records made to measure, and a read model that holds them."""

import json

from statusflow.engine import keys
from statusflow.view.read_model import ReadModel
from tests.support.objects import Replayed, deployment

[_RECORD] = Replayed([deployment()]).current.values()


def record(name="web", **fields):
    """A healthy Deployment, but for `fields`, which may also be those of its resource."""
    of_resource = {field: fields.pop(field) for field in _RECORD["resource"] if field in fields}
    return _RECORD | fields | {"resource": _RECORD["resource"] | {"name": name, "uid": f"uid-{name}"} | of_resource}


def key_of(record):
    cluster, group, kind, namespace, name, uid = map(
        record["resource"].get, ("cluster", "group", "kind", "namespace", "name", "uid")
    )
    return f"{keys.object_key(cluster, (group, kind), namespace, name, uid)}/{keys.join(uid)}"


def by_key(*records):
    return {key_of(record): record for record in records}


def model_of(records):
    model = ReadModel()
    for key, record in records.items():
        assert model.apply_record(key, json.dumps(record).encode())
    return model


def names(entries):
    return [entry.name for entry in entries]
