"""The form in which `feed` and `collect` publish an event: plain, and without what may hold a secret."""

from typing import Any

import msgspec

from statusflow.envelopes import cloudpods
from statusflow.envelopes.events import WatchEvent
from statusflow.envelopes.lenient import decode_any
from statusflow.model.times import format_time

_CLOUDPODS_TYPES = {"ADDED": "CREATE", "MODIFIED": "UPDATE", "DELETED": "DELETE"}
_CLOUDPODS_RESOURCES = {kind: resource for resource, kind in cloudpods.KINDS.items()}

# Annotations in which deployment tools keep a copy of the whole manifest, `env` values included.
_COPY_MARKS = ("last-applied", "kapp.k14s.io/original", "objectset.rio.cattle.io/applied")


def trimmed(event: WatchEvent) -> bytes:
    """A watch event as one line of JSON, with its `cluster`, `time` and `epoch` if it has them."""
    envelope: dict[str, Any]
    if event.cloudpods:
        envelope = {
            "resource": _CLOUDPODS_RESOURCES[event.group_kind[1]],
            "event_type": _CLOUDPODS_TYPES[event.type],
            "object": cloudpods.columns(event.raw),
        }
    else:
        whole = decode_any(event.raw)
        whole.update(apiVersion=event.api_version, kind=event.group_kind[1])
        _scrub(whole)
        envelope = {"type": event.type, "object": whole}
    if event.cluster is not None:
        envelope["cluster"] = event.cluster
    if event.time is not None:
        envelope["time"] = format_time(event.time)
    if event.epoch is not None:
        envelope["epoch"] = format_time(event.epoch)
    return msgspec.json.encode(envelope)


def _scrub(whole: dict[str, Any]) -> None:
    """Goes everywhere, because custom kinds keep Pod templates at any depth."""
    pending: list[Any] = [whole]
    while pending:
        node = pending.pop()
        if isinstance(node, dict):
            node.pop("managedFields", None)
            if isinstance(annotations := node.get("annotations"), dict):
                for name in [name for name in annotations if any(mark in name for mark in _COPY_MARKS)]:
                    del annotations[name]
            for name in ("env", "envs", "envVars", "extraEnv"):
                if name in node:
                    node[name] = _without_values(node[name])
            node = node.values()
        pending.extend([child for child in node if isinstance(child, dict | list)])


def _without_values(env: Any) -> Any:
    """Keeps the names. A plain text stays: that is a label such as `env: prod`."""
    if isinstance(env, dict):
        return dict.fromkeys(env, "")
    if isinstance(env, list):
        variables = (entry for entry in env if isinstance(entry, dict))
        return [{key: entry[key] for key in ("name", "valueFrom") if key in entry} for entry in variables]
    return env
