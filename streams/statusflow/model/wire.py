"""The messages as they are on the wire: their structs, their encoding and their order."""

import msgspec

from statusflow.model.structs import *  # noqa: F403
from statusflow.model.structs import Cause as Cause
from statusflow.model.structs import Record as Record
from statusflow.model.structs import Snapshot as Snapshot
from statusflow.model.times import sortable

encode_json = msgspec.json.Encoder().encode
decode_record = msgspec.json.Decoder(Record).decode


def causes_in(record: Snapshot) -> tuple[Cause, ...]:
    return tuple(record.causes)


Recency = tuple[str, int]


def recency(record: Snapshot) -> Recency:
    """Orders the records of one key. The last one may not be the newest, because a frozen worker can write late."""
    return sortable(record.first_seen), record.version
