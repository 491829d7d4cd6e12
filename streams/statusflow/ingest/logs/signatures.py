"""Matches a log against the known errors."""

from collections.abc import Sequence
from functools import cache

from statusflow.ingest.logs import root_error
from statusflow.ingest.logs.lines import lines_of
from statusflow.ingest.logs.signature import Signature
from statusflow.ingest.logs.summary import LogSummary
from statusflow.ingest.masking.patterns import mask

__all__ = ["MAX_LINE_LENGTH", "Signature", "built_in", "summarize", "telling_line"]

MAX_LINE_LENGTH = 300


def summarize(log: str, own: Sequence[Signature] = ()) -> LogSummary:
    """Summarizes the log's root error, if it has one.

    The user's `own` signatures are tried before the built-in ones.
    """
    if not (found := root_error.find(log, [*own, *built_in()])):
        return LogSummary()
    signature, exception = found.signature or Signature(""), found.error.type
    return LogSummary(
        signature=signature.name,
        fault=signature.fault,
        hint=signature.hint,
        blames_node=signature.blames_node,
        follows_peer=signature.follows_peer,
        exception=exception if mask(exception) == exception else "",
        line=found.line(MAX_LINE_LENGTH),
    )


def telling_line(log: str, limit: int) -> str:
    """Returns the line of the root error, or else the last line. The log must already be masked."""
    if found := root_error.find(log, built_in()):
        return found.line(limit)
    worded = [line.text for line in lines_of(log) if any(map(str.isalnum, line.text))]
    return worded[-1].strip()[:limit] if worded else ""


@cache
def built_in() -> tuple[Signature, ...]:
    """Loads the built-in signatures without validating them, because a test runs `rules check` on the file."""
    import pkgutil

    import msgspec
    import yaml

    text = pkgutil.get_data(__package__, "signatures.yaml") or b""
    entries = yaml.load(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader))["signatures"]
    names = {"blamesNode": "blames_node", "followsPeer": "follows_peer"}
    renamed = [{names.get(name, name): value for name, value in entry.items()} for entry in entries]
    return msgspec.convert(renamed, tuple[Signature, ...])
