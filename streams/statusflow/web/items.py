"""A record or an event as the API sends it."""

import msgspec

from statusflow.history.answers import EventPage
from statusflow.records.entries import Entry


def of_root(entry: Entry) -> msgspec.Raw:
    """Adds the id to the record's bytes, so that fields which this release does not know are passed on."""
    return msgspec.Raw(b'%b,"id":"%b"}' % (entry.json.rstrip()[:-1], entry.id.encode()))


def of_change(entry: Entry) -> bytes:
    """A line break would end a server-sent event. In JSON it is only white space."""
    return entry.json.replace(b"\n", b" ").replace(b"\r", b" ")


def of_history(page: EventPage) -> EventPage:
    return page
