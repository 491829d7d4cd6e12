"""The mark on an object that is sent only because it explains another, and that gets no record of its own.

It is an annotation, so it lasts wherever the object does: in a recording, through `feed` and in the inventory's stubs.
"""

from statusflow.ingest.events import Metadata

EXPLAINS_ONLY = "statusflow/explains-only"


def explains_only(metadata: Metadata) -> bool:
    return EXPLAINS_ONLY in metadata.annotations
