"""Removes the log line from evidence before it is stored, because that line is only for a terminal."""

from msgspec.structs import replace

from statusflow.ingest.events import WatchEvent
from statusflow.kinds.children.evidence import EVIDENCE, as_event, read_evidence


def without_line(event: WatchEvent) -> WatchEvent:
    """Gives the event itself unless it holds a line of a log."""
    if event.group_kind != EVIDENCE:
        return event
    found = read_evidence(event.raw)
    if not (found.about and (evidence := found.evidence) and evidence.log and evidence.log.line):
        return event
    bare = as_event(found.about, replace(evidence, log=replace(evidence.log, line="")))
    bare.cluster, bare.time = event.cluster, event.time
    return bare
