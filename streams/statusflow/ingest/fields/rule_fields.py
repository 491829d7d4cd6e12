"""Finds the fields that a user's rule needs. Such a rule declares no fields, so they are inferred from its text."""

import re
from typing import Any

from statusflow.ingest.masking.redaction import MAX_DEPTH

Json = dict[str, Any]

# Programs get their secrets through these fields. They are left out unless the rule names them explicitly.
_PRIVATE = frozenset(
    (
        *("args", "arguments", "command", "entrypoint", "script", "source", "parameters", "params", "values"),
        *("headers", "httpHeaders", "data", "stringData", "binaryData"),
        *("runtimeEnvYAML", "serveConfigV2", "rayStartParams", "sparkConf", "hadoopConf"),
    )
)
_ENVIRONMENTS = ("env", "envs", "envVars", "extraEnv")
# Annotations in which deployment tools keep a copy of the whole manifest.
_MANIFEST_COPIES = ("last-applied", "kapp.k14s.io/original", "objectset.rio.cattle.io/applied")
# Lua's `pairs(obj.spec)` or `pairs(obj.spec or {})`, and CEL's `spec.exists(...)`.
_LOOP = re.compile(r"pairs\(\s*(?:\w+\.)*(\w+)\s*(?:\)|or\b)|\b(\w+)\.(?:all|exists|exists_one|map|filter)\(")


class RuleText:
    def __init__(self, text: str, *, is_complete: bool) -> None:
        """`is_complete` is True for a script. It is False for a plugin, which may import more code than this text."""
        self._text, self._is_complete = text, is_complete
        self._words = frozenset(map(_folded, re.findall(r"\w+", text)))
        self._looped = frozenset(name for found in _LOOP.findall(text) for name in found if name)

    def names(self, field: str) -> bool:
        """Returns whether the text names the field, even in a comment. Python's `spark_conf` names `sparkConf`."""
        return _folded(field) in self._words if field.isidentifier() else field in self._text

    def may_read(self, field: str, *, of: str = "") -> bool:
        """Returns whether the rule may read `field`, which is inside the field `of`."""
        return not self._is_complete or self.names(field) or self.loops_over(of)

    def loops_over(self, field: str) -> bool:
        """Returns whether the rule loops over the field. Such a loop reads every key without naming any."""
        return field in self._looped


def needed_by(rule: RuleText, whole: Json) -> Json:
    """Returns the status, and the other fields of the object, its metadata and its spec that the rule may read."""
    needed = {name: value for name, value in whole.items() if name == "status" or rule.may_read(name)}
    for part in ("metadata", "spec"):
        if isinstance(fields := whole.get(part), dict):
            needed[part] = {name: value for name, value in fields.items() if rule.may_read(name, of=part)}
    if isinstance(metadata := whole.get("metadata"), dict) and "finalizers" in metadata:
        needed["metadata"]["finalizers"] = metadata["finalizers"]  # they decide whether a Lua script runs
    found: Json = _without_private(needed, rule)
    return found


def _without_private(value: Any, rule: RuleText, depth: int = 0) -> Any:
    if depth > MAX_DEPTH:
        return None
    if isinstance(value, list):
        return [_without_private(item, rule, depth + 1) for item in value]
    if not isinstance(value, dict):
        return value
    kept = {}
    for name, item in value.items():
        if name == "annotations" and isinstance(item, dict):
            read = (key for key in item if rule.names(key) or rule.loops_over(name))
            kept[name] = {key: item[key] for key in read if not any(mark in key for mark in _MANIFEST_COPIES)}
        elif name in _ENVIRONMENTS:
            kept[name] = _without_values(item)
        elif name != "managedFields" and (name not in _PRIVATE or rule.names(name)):
            kept[name] = item if name == "labels" else _without_private(item, rule, depth + 1)
    return kept


def _without_values(env: Any) -> Any:
    """Removes the values of environment variables. A plain string stays, since it is a setting such as `env: prod`."""
    if isinstance(env, dict):
        return dict.fromkeys(env, "")
    if isinstance(env, list):
        variables = (entry if isinstance(entry, dict) else {} for entry in env)
        return [{key: entry[key] for key in ("name", "valueFrom") if key in entry} for entry in variables]
    return env


def _folded(word: str) -> str:
    return word.replace("_", "").lower()
