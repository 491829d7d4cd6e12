"""Marks an object that is sent only because it explains another, and that gets no record of its own.

The mark is an annotation, so it stays with the object in a recording, through `feed` and in the inventory's stubs.
"""

from statusflow.ingest.events import Metadata

EXPLAINS_ONLY = "statusflow/explains-only"


def explains_only(metadata: Metadata) -> bool:
    return EXPLAINS_ONLY in metadata.annotations
