"""Record keys: percent-encoded segments, joined by slashes."""

import re
from urllib.parse import quote, unquote

from statusflow.envelopes.events import GroupKind
from statusflow.resolvers.catalog import KEYED_BY_UID
from statusflow.resolvers.llm.cloudpods import LLM

_is_plain = re.compile(r"[A-Za-z0-9_.~-]*").fullmatch


def join(*segments: str) -> str:
    if _is_plain("".join(segments)):
        return "/".join(segments)
    return "/".join(quote(segment, safe="") for segment in segments)


def subject(cluster: str, group_kind: GroupKind, namespace: str, name: str, uid: str) -> str:
    """The key in `changes` and `events`. An llm can be renamed, so its id stands in for its name."""
    return join(cluster, *group_kind, namespace, uid if group_kind == LLM else name)


def row_key(cluster: str, group_kind: GroupKind, namespace: str, name: str, uid: str) -> str:
    """The key in the facts topic and the table: what a child can tell of its root without a lookup."""
    if group_kind in KEYED_BY_UID:
        return join(cluster, *group_kind, "", uid)
    return join(cluster, *group_kind, namespace, name)


def row_key_of_record(record_key: str) -> str | None:
    """The row behind a key of `current`, or None if it is no such key."""
    match [unquote(segment) for segment in record_key.split("/")]:
        case [cluster, group, kind, namespace, name, uid]:
            return row_key(cluster, (group, kind), namespace, name, uid)
    return None
