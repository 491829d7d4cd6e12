"""Logs go to standard error."""

import logging

from statusflow.ingest.masking.patterns import mask
from statusflow.records.text.printable import printable


class _Formatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return mask(super().format(record))

    def formatMessage(self, record: logging.LogRecord) -> str:
        return printable(super().formatMessage(record))


def start(level: str) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter("%(asctime)s %(levelname)-7s %(message)s", "%Y-%m-%dT%H:%M:%S%z"))
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.getLogger("statusflow").setLevel(level)
    # These libraries log every retry of a failure that we report once. At DEBUG they would also log credentials.
    # Faust logs for its subclasses under their module's name.
    for library in ("aiokafka", "faust", "mode", "statusflow.worker.faust.hooks"):
        logging.getLogger(library).setLevel(logging.INFO if level == "DEBUG" else logging.CRITICAL + 1)


def keep_warnings() -> None:
    """Passes warnings to handlers that are added later, even if the log level keeps them off standard error."""
    ours = logging.getLogger("statusflow")
    if ours.level > logging.WARNING:
        for handler in logging.getLogger().handlers:
            handler.setLevel(ours.level)
        ours.setLevel(logging.WARNING)
