"""Masks credentials and shortens logs in an object's texts, before anything reads, stores or sends them."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any

import msgspec
from msgspec.structs import replace

from statusflow.ingest.events import NULL, WatchEvent
from statusflow.ingest.fields.lenient import decode_any
from statusflow.ingest.masking.log_tails import telling_line, without_log
from statusflow.ingest.masking.patterns import MASK, mask
from statusflow.ingest.masking.secret_names import is_secret_field

MAX_DEPTH = 100
"""Whatever is nested more deeply is left out. No rule reads it, and Python could not follow it."""

_POD = ("", "Pod")
_CACHED_LENGTH = 512
_END_LENGTH = 32 * 1024
"""A long text keeps only this much of each end. A message is read from its start, and a log from its end."""
# In these fields, a `message` of several lines is a log: a container's termination message, or KServe's copy of it.
_HOLDING_A_LOG = ("terminated", "lastFailureInfo")
# The fields that identify an object and its owners, by their parent field. They are not masked.
_IDENTITY = {
    "metadata": ("name", "namespace", "uid", "labels", "ownerReferences", "statusflow.io/digests"),
    **dict.fromkeys(("involvedObject", "regarding"), ("name", "namespace", "uid", "fieldPath")),
}

# Without the opening quote, because a search that starts with so common a character is slow.
_messages = re.compile(rb'message"\s*:\s*("(?:[^"\\]++|\\.)++")').findall


def redacted(value: Any, name: str = "", depth: int = 0) -> Any:
    """Returns decoded JSON with each text masked and each log cut to one line. `name` is the value's field name."""
    if type(value) is str:
        return _short_text(name, value) if len(name) + len(value) <= _CACHED_LENGTH else _text(name, value)
    if depth > MAX_DEPTH:
        return None
    if type(value) is list:
        return _redacted_list(value, name, depth)
    if type(value) is not dict:
        return value
    identity = _IDENTITY.get(name, ())
    found = value.copy()
    for key, item in value.items():
        # Most values are short strings, so it pays to skip the recursive call for them.
        if type(item) is str and len(key) + len(item) <= _CACHED_LENGTH and key not in identity:
            found[key] = _short_text(key, item)
        elif type(item) is not int and key not in identity:
            found[key] = redacted(item, key, depth + 1)
    if name in _HOLDING_A_LOG and isinstance(log := found.get("message"), str) and "\n" in log.strip():
        found["message"] = telling_line(log)
    if "value" in found and isinstance(label := found.get("name"), str) and isinstance(found["value"], str):
        found["value"] = redacted(found["value"], label)  # a variable, a header or a parameter
    return found


def redacted_object(event: WatchEvent) -> WatchEvent:
    """Masks the whole object, for a reader that may quote any part of it, such as a user's rule."""
    whole = decode_any(event.raw)
    if (clean := redacted(whole)) == whole:
        return event
    spec, status, raw = (_raw(part) for part in (clean.get("spec"), clean.get("status"), clean))
    return _annotated(replace(event, spec=spec, status=status, json=raw, is_wrapped=False), event.metadata.annotations)


def redacted_status(event: WatchEvent, annotations: Sequence[str]) -> WatchEvent:
    """Masks the status and these annotations, which are all that a built-in resolver quotes. `raw` is not masked."""
    # Most events are of Pods, whose status has free text only in its messages.
    if event.group_kind != _POD or ((messages := _messages(event.status)) and not _are_plain(messages)):
        status = decode_any(event.status)
        if (clean := redacted(status)) != status:
            event = replace(event, status=_raw(clean))
    return _annotated(event, annotations) if annotations and event.metadata.annotations else event


def _annotated(event: WatchEvent, names: Iterable[str]) -> WatchEvent:
    annotations = event.metadata.annotations
    if not (clean := {name: redacted(annotations[name], name) for name in names if name in annotations}):
        return event
    return replace(event, metadata=replace(event.metadata, annotations=annotations | clean))


def _redacted_list(items: list[Any], name: str, depth: int) -> list[Any]:
    """Masks a list. In a command line, the preceding flag serves as the name of each value."""
    found, flag = [], name
    for item in items:
        found.append(redacted(item, flag, depth + 1))
        flag = item if type(item) is str and item.startswith("--") else name
    return found


def _text(name: str, text: str) -> str:
    if len(text) > 2 * _END_LENGTH:
        text = f"{text[:_END_LENGTH]}...{text[-_END_LENGTH:]}"
    # Masking comes first, because it recognises a private key only by its first line.
    return MASK if is_secret_field(name, text) else without_log(mask(text))


_short_text = lru_cache(maxsize=8192)(_text)


def _are_plain(messages: list[bytes]) -> bool:
    is_short = sum(map(len, messages)) <= _CACHED_LENGTH
    return all(map(_is_plain_short if is_short else _is_plain, messages))


def _is_plain(encoded: bytes) -> bool:
    text = decode_any(encoded)
    return "\n" not in text and redacted(text, "message") == text


_is_plain_short = lru_cache(maxsize=1024)(_is_plain)


def _raw(value: Any) -> msgspec.Raw:
    return NULL if value is None else msgspec.Raw(msgspec.json.encode(value))
