"""Finds the values in a spec whose change often explains a failure: images, model URIs, GPUs and memory limits.

Each kind nests them differently, so they are searched for at any depth. Fields that hold free text are skipped.
"""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice
from typing import Any

from statusflow.ingest.fields.lenient import Fields
from statusflow.ingest.fields.projection import cut_for
from statusflow.ingest.masking.patterns import mask
from statusflow.kinds.quantities import gpus_in, is_gpu, value_of
from statusflow.model import wire

MAX_VALUES = 128
MAX_CHANGES = 16
_MAX_LENGTH = 256
_MAX_URI_LENGTH = 4096
_MAX_DEPTH = 12
_NOT_ENTERED = frozenset(
    ("env", "envs", "envVars", "extraEnv", "envFrom", "args", "arguments", "command", "metadata", "annotations")
) | frozenset(("labels", "selector", "matchLabels", "nodeSelector", "affinity", "tolerations", "parameters", "values"))

_HOLDING_A_VALUE = frozenset(("image", "storageUri", "uri", "resources", "resourcesPerNode"))
"""The keys that `_own_values` looks at."""
_ITEM_NAMES = ("name", "groupName")
_NESTED = (dict, list)

Values = dict[tuple[str, str], str]
"""The values, by their path and field."""

# A password may hold a slash, but a port is all digits.
_USER = re.compile(r"(?<=://)(?:[^/]*|[^/:]*:(?!\d+/).*)@")
_DIGEST = re.compile(r"@sha\d+:[0-9a-f]+$")


class _Resources(Fields):
    limits: dict[str, Any] = {}
    requests: dict[str, Any] = {}


def values_in(spec: Any) -> Values:
    found = ((path, *own) for path, node in nodes_in(spec) for own in _own_values(node, path))
    return {(path, field): value[:_MAX_LENGTH] for path, field, value in islice(found, MAX_VALUES)}


def cut(node: Any, path: str = "", depth: int = 0) -> Any:
    """Returns the smallest part of a spec in which `values_in` finds the same values, or None if it finds none."""
    if depth > _MAX_DEPTH:
        return None
    if isinstance(node, list):
        items = [_cut_item(item, depth + 1) if isinstance(item, dict) else None for item in node]
        return items if any(items) else None
    if not isinstance(node, dict):
        return None
    kept = {}
    for key, child in node.items():
        if type(child) in _NESTED and key not in _NOT_ENTERED and (inner := cut(child, key[:64], depth + 1)):
            kept[key] = inner
    for field, value in () if _HOLDING_A_VALUE.isdisjoint(node) else _own_values(node, path):
        if field in ("image", "storage_uri"):
            kept["image" if field == "image" else "storageUri"] = value
        else:
            key = "resources" if node.get("resources") else "resourcesPerNode"
            kept[key] = cut_for(_Resources)(node[key])
    return kept or None


def _cut_item(item: dict[str, Any], depth: int) -> Any:
    kept = cut(item, "[]", depth)
    return kept and {key: item[key] for key in _ITEM_NAMES if isinstance(item.get(key), str)} | kept


def changes_between(old: Values, new: Values) -> list[wire.FieldChange]:
    changes = []
    for path, field in dict.fromkeys([*new, *old]):
        before, after = old.get((path, field)), new.get((path, field))
        same_amount = field == "memory_limit" and value_of(before) == value_of(after)
        if before != after and not same_amount:
            changes.append(wire.FieldChange(field=field, path=path, old=before, new=after))
    return changes


def nodes_in(node: Any, path: str = "", depth: int = 0) -> Iterator[tuple[str, dict[str, Any]]]:
    """Yields each object in a spec, with its path."""
    if depth > _MAX_DEPTH:
        return
    if isinstance(node, list):
        for position, item in enumerate(node):
            if isinstance(item, dict):
                yield from nodes_in(item, f"{path}[{_name_of(item) or position}]", depth + 1)
    elif isinstance(node, dict):
        yield path[-_MAX_LENGTH:], node
        for key, child in node.items():
            if type(child) in _NESTED and key not in _NOT_ENTERED:
                yield from nodes_in(child, f"{path}.{key[:64]}" if path else key[:64], depth + 1)


def other_resources(resources: dict[str, Any]) -> dict[str, str]:
    """Returns the requests and limits whose values are not published. Equal quantities get the same text."""
    found = {}
    for side in ("limits", "requests"):
        for name, amount in part.items() if isinstance(part := resources.get(side), dict) else ():
            if not (is_gpu(name) or (side, name) == ("limits", "memory")):
                found[f"{side} {name}"] = f"{value_of(amount) or 0:.12e}"
    return found


def _name_of(item: dict[str, Any]) -> str | None:
    """Returns the name that identifies a list item in a path, so that reordering the list is not a change."""
    return next((name[:64] for key in _ITEM_NAMES if isinstance(name := item.get(key), str)), None)


def _own_values(node: dict[str, Any], path: str) -> Iterator[tuple[str, str]]:
    if isinstance(image := node.get("image"), str) and image:
        yield "image", _without_secrets(image[:_MAX_URI_LENGTH])
    uri = node.get("storageUri") or (node.get("uri") if path.endswith("model") else None)
    if isinstance(uri, str):
        yield "storage_uri", _without_secrets(uri[:_MAX_URI_LENGTH])
    resources = node.get("resources") or node.get("resourcesPerNode")
    if isinstance(resources, dict):
        limits, requests = (
            part if isinstance(part := resources.get(key), dict) else {} for key in ("limits", "requests")
        )
        if gpus := gpus_in(limits) or gpus_in(requests):
            yield "gpus", str(gpus)
        if value_of(limits.get("memory")) is not None:
            yield "memory_limit", str(limits["memory"])


@lru_cache(maxsize=1024)  # a cluster has few images, and masking one takes long
def _without_secrets(uri: str) -> str:
    """Removes the user and the query from a URI. Otherwise a new signature would look like a change of the model."""
    digest = ""
    if pinned := _DIGEST.search(uri):
        uri, digest = uri[: pinned.start()], pinned[0]
    if (user := _USER.search(uri)) and re.search("[?#]", user[0]):
        return uri[: user.start()]  # a password with a `?`, or a query with an `@`: either side may be the secret
    kept, *query = re.split("[?#]", _USER.sub("", uri, count=1), maxsplit=1)
    return mask(kept) if query else mask(kept) + digest
