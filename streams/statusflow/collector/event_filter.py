"""Which Events are worth sending. Most of a cluster's are not, and they outnumber all its other changes."""

from statusflow.ingest.envelopes.decode import rejection
from statusflow.ingest.events import WatchEvent
from statusflow.kinds.children.events import Subject, read_warning


def subject_of(event: WatchEvent) -> Subject | None:
    """What it is about. None unless it is an Event that can explain something. Raises `Rejected`."""
    try:
        warning = read_warning(event)
    except (ValueError, RecursionError) as error:
        raise rejection(error) from None
    return warning[0] if warning else None
