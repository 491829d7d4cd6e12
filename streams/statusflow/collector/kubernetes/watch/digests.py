"""Computes the digests of a workload's Pod templates with a key that never leaves this process.

Without the key nobody can test a guess against a digest, so a digest can cover credentials too. The drawback is that
digests from two runs of the collector cannot be compared. An edit between the runs is only noticed if it changes a
published value, such as an image.
"""

import secrets

from statusflow.engine.route.intake import Rules
from statusflow.engine.route.root_fields import has_edits
from statusflow.ingest.envelopes.decode import rejection
from statusflow.ingest.events import WatchEvent
from statusflow.ingest.fields.lenient import decode_any
from statusflow.kinds import template_digests


class KeyedDigests:
    def __init__(self, rules: Rules) -> None:
        self._registry, self._key = rules.registry, secrets.token_bytes(16)

    def add_to(self, event: WatchEvent) -> None:
        """Adds the digests to the event's metadata. Raises `Rejected`."""
        if not has_edits(self._registry.kind(event.group_kind)):
            return
        try:
            spec = decode_any(event.spec)
            event.metadata.digests = template_digests.digests_in(spec, self._key) if spec else None
        except (ValueError, RecursionError) as error:
            raise rejection(error) from None
