"""Computes short digests of the fields of Pod templates, which show that a field changed but not what it holds.

`args`, `command` and `env` may hold credentials, so their values never leave a cluster. A collector computes the
digests with a secret key. Objects from files and other producers have no key, so someone could test a guess against
their digests. Those digests are therefore computed after masking, and have only 16 bits.
"""

import hashlib
from collections.abc import Iterator
from typing import Any

import msgspec

from statusflow.ingest.masking.redaction import redacted
from statusflow.kinds import spec_values
from statusflow.model import wire

RESTART = "restart"

Digests = dict[str, dict[str, int]]
"""The digests, by their path and field."""

_MAX_PLACES, _MAX_FIELDS, _MAX_NAME_LENGTH = 32, 128, 128
_KEY = ""
"""The path of a digest that identifies the key which was used. No real template has this path."""
_RESTARTED_AT = "kubectl.kubernetes.io/restartedAt"
_NOT_DIGESTED = frozenset(("name", "image", "storageUri", "containers", "initContainers"))
# The API server's defaults are left out to save memory. Setting another value still counts as a change.
_DEFAULTS = {
    "dnsPolicy": "ClusterFirst",
    "restartPolicy": "Always",
    "schedulerName": "default-scheduler",
    "terminationGracePeriodSeconds": 30,
    "terminationMessagePath": "/dev/termination-log",
    "terminationMessagePolicy": "File",
    "imagePullPolicy": "IfNotPresent",
}
_sorted_json = msgspec.json.Encoder(order="sorted").encode


def digests_in(spec: Any, key: bytes = b"") -> Digests:
    def digest(name: str, value: Any) -> int:
        hashed = _sorted_json(value if key else redacted(value, name))
        return int.from_bytes(hashlib.blake2s(hashed, key=key, digest_size=4 if key else 2).digest())

    found: Digests = {}
    for path, node in spec_values.nodes_in(spec):
        if path and len(found) < _MAX_PLACES and (fields := dict(_fields_of(node))):
            kept = list(fields.items())[:_MAX_FIELDS]
            found[path] = {name[:_MAX_NAME_LENGTH]: digest(name.partition(" ")[0], value) for name, value in kept}
    return found | {_KEY: {_KEY: digest(_KEY, None)}} if key else found


def changes_between(old: Digests, new: Digests) -> list[wire.FieldChange]:
    if old.get(_KEY) != new.get(_KEY):
        return []
    changes = []
    for path in dict.fromkeys([*new, *old]):
        before, after = old.get(path, {}), new.get(path, {})
        fields = (name for name in dict.fromkeys([*after, *before]) if before.get(name) != after.get(name))
        changes += [wire.FieldChange(field=name, path=path, old=None, new=None) for name in fields]
    return changes


def _fields_of(node: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    if isinstance(spec := node.get("spec"), dict) and "containers" in spec:
        yield from _template_metadata(node.get("metadata"))
    # KServe's `model` is a container whose image comes from its runtime.
    is_container = isinstance(node.get("image"), str) or "modelFormat" in node or "storageUri" in node
    if not (is_container or isinstance(node.get("containers"), list)):
        return
    for name, value in node.items():
        if name in _NOT_DIGESTED or value in (None, {}, [], _DEFAULTS.get(name)) or _is_replica_count(name):
            continue
        if name == "env" and isinstance(value, list):
            variables = (one for one in value if isinstance(one, dict))
            yield from ((f"env {one.get('name')}", one) for one in variables)
        elif name == "resources" and isinstance(value, dict):
            yield from ((name, rest) for rest in [spec_values.other_resources(value)] if rest)
        else:
            yield name, value


def _is_replica_count(name: str) -> bool:
    """Returns whether the field is a replica count, which some kinds keep in the template. Scaling is not an edit."""
    return name.lower().endswith("replicas")


def _template_metadata(metadata: Any) -> Iterator[tuple[str, Any]]:
    if not isinstance(metadata, dict):
        return
    if labels := metadata.get("labels"):
        yield "labels", labels
    if isinstance(annotations := metadata.get("annotations"), dict):
        if restarted := annotations.get(_RESTARTED_AT):
            yield RESTART, restarted
        if others := {name: value for name, value in annotations.items() if name != _RESTARTED_AT}:
            yield "annotations", others
