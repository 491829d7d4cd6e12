"""Parses an API server's replies: list pages, watch lines and errors."""

import re
from typing import TypeVar

import msgspec

from statusflow.collector.kubernetes.failures import Reason, RequestFailure
from statusflow.ingest.fields.lenient import Fields

T = TypeVar("T")

_KEPT_DEPTH = 200
_TOKEN = re.compile(rb'"(?:[^"\\]++|\\.)*+"|[{}\[\]]')


class ReplyMetadata(Fields):
    uid: str = ""
    resource_version: str = ""
    continue_token: str = msgspec.field(default="", name="continue")


class Identified(msgspec.Struct, gc=False):
    metadata: ReplyMetadata


class _WithMetadata(msgspec.Struct, gc=False):
    metadata: dict[str, msgspec.Raw]


class Page(msgspec.Struct, gc=False):
    """One page of a list. Both fields are required, so that a proxy's `{}` is not mistaken for an empty list."""

    metadata: ReplyMetadata
    items: list[msgspec.Raw] | None


class Line(msgspec.Struct, gc=False):
    type: str
    object: msgspec.Raw


class _Details(Fields):
    retry_after_seconds: int = 0


class _Status(Fields):
    code: int = 500
    message: str = ""
    details: _Details | None = None


def parse(body: bytes | msgspec.Raw, shape: type[T]) -> T:
    try:
        try:
            return msgspec.json.decode(body, type=shape)
        except RecursionError:
            return msgspec.json.decode(_shallow(bytes(body)), type=shape)
    except ValueError:
        raise RequestFailure(Reason.MALFORMED, "the reply is not what a Kubernetes API server sends") from None


def _shallow(body: bytes) -> bytes:
    """Replaces very deeply nested values with null.

    The server accepts 10,000 levels, and one such object must not stop the watch of its kind.
    """
    kept, start, depth = [], 0, 0
    for token in _TOKEN.finditer(body):
        if token[0] in (b"{", b"["):
            depth += 1
            if depth == _KEPT_DEPTH:
                kept += [body[start : token.start()], b"null"]
        elif token[0] in (b"}", b"]"):
            if depth == _KEPT_DEPTH:
                start = token.end()
            depth -= 1
    return b"".join([*kept, body[start:]])


def only_metadata(item: msgspec.Raw, *, annotations: bool) -> msgspec.Raw:
    """Returns only the item's metadata. It drops the kind PartialObjectMetadata, or the rest of a whole object."""
    metadata = parse(item, _WithMetadata).metadata
    if not annotations:
        metadata.pop("annotations", None)
    return msgspec.Raw(msgspec.json.encode({"metadata": metadata}))


def refusal(code: int, body: bytes, retry_after: str) -> RequestFailure:
    """Makes the failure for an HTTP error. Its body is a Status, unless a proxy sent it or the path is unknown."""
    try:
        message = parse(body, _Status).message
    except RequestFailure:
        message = ""
    return RequestFailure.of_status(code, message, float(retry_after) if retry_after.isdecimal() else 0)


def watch_error(status: msgspec.Raw) -> RequestFailure:
    """Makes the failure for an ERROR event, which comes with HTTP 200."""
    found = parse(status, _Status)
    return RequestFailure.of_status(
        found.code, found.message, found.details.retry_after_seconds if found.details else 0
    )
