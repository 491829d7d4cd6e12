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
_ENVIRONMENTS = ("env", "envs", "envVars", "extraEnv")
_SCRUBBED = frozenset(("managedFields", "annotations", *_ENVIRONMENTS))

_EVENTS = (("", "Event"), ("events.k8s.io", "Event"))
MAX_EVENT_TEXT_BYTES = 4096
"""As much as the engine keeps of any text. The core API sets no limit, and a webhook's refusal may be very long."""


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
        if event.group_kind in _EVENTS:
            _cut_text(whole)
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
    nodes: list[Any] = [whole]
    for node in nodes:  # which grows
        is_mapping = type(node) is dict
        if is_mapping and not _SCRUBBED.isdisjoint(node):
            _scrub_fields(node)
        for child in node.values() if is_mapping else node:
            if type(child) is dict or type(child) is list:
                nodes.append(child)


def _scrub_fields(node: dict[str, Any]) -> None:
    node.pop("managedFields", None)
    if isinstance(annotations := node.get("annotations"), dict):
        for name in [name for name in annotations if any(mark in name for mark in _COPY_MARKS)]:
            del annotations[name]
    for name in _ENVIRONMENTS:
        if name in node:
            node[name] = _without_values(node[name])


def _cut_text(whole: dict[str, Any]) -> None:
    """Of an Event. One about a Secret may quote it; it comes this far only if a rule of the user's judges Events."""
    subjects = (whole.get(name) for name in ("involvedObject", "regarding", "related"))
    is_secret = any(isinstance(subject, dict) and subject.get("kind") == "Secret" for subject in subjects)
    for name in ("message", "note"):
        if isinstance(text := whole.get(name), str):
            if is_secret:
                whole[name] = ""
            elif len(encoded := text.encode()) > MAX_EVENT_TEXT_BYTES:
                whole[name] = encoded[: MAX_EVENT_TEXT_BYTES - 3].decode(errors="ignore") + "..."
    if is_secret and isinstance(metadata := whole.get("metadata"), dict):
        metadata.pop("annotations", None)


def _without_values(env: Any) -> Any:
    """Keeps the names. A plain text stays: that is a label such as `env: prod`."""
    if isinstance(env, dict):
        return dict.fromkeys(env, "")
    if isinstance(env, list):
        variables = (entry for entry in env if isinstance(entry, dict))
        return [{key: entry[key] for key in ("name", "valueFrom") if key in entry} for entry in variables]
    return env
