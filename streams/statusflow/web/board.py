"""All that the API and the page show: the read model, and the latest changes."""

import logging

from statusflow.view import entries
from statusflow.view.read_model import ReadModel
from statusflow.web.journal import Journal

log = logging.getLogger(__name__)


class Board(ReadModel):
    def __init__(self) -> None:
        super().__init__()
        self.journal = Journal()

    def apply_change(self, value: bytes) -> None:
        """An event of `changes`. The caller has dropped repeats."""
        if entry := entries.of_event(value):
            self.journal.append(entry)
            self._wake()
        else:
            log.warning("skipped a message in the changes topic that is no statusflow event")
