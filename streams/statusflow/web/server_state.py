"""All that the API and the page show: the read model, and the latest changes."""

import logging

from statusflow.records import entries
from statusflow.records.read_model import ReadModel
from statusflow.web.recent_changes import RecentChanges

log = logging.getLogger(__name__)


class ServerState(ReadModel):
    def __init__(self) -> None:
        super().__init__()
        self.recent = RecentChanges()

    def apply_change(self, value: bytes) -> None:
        """Takes an event of the `changes` topic. The caller has already dropped repeats."""
        if entry := entries.of_event(value):
            self.recent.append(entry)
            self._wake()
        else:
            log.warning("skipped a message in the changes topic that is no statusflow event")
