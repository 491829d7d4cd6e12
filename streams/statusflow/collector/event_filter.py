"""Decides which Events are worth sending. Most are not, and they outnumber all other changes in a cluster."""

from statusflow.ingest.envelopes.decode import rejection
from statusflow.ingest.events import WatchEvent
from statusflow.kinds.children.events import read_event
from statusflow.kinds.children.evidence import About


def subject_of(event: WatchEvent) -> About | None:
    """Returns the object that the Event is about, or None if it cannot explain a problem. Raises `Rejected`."""
    try:
        warning = read_event(event)
    except (ValueError, RecursionError) as error:
        raise rejection(error) from None
    return warning[0] if warning else None
