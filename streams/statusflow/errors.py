"""Errors that a user can act on. The command line prints them in one line, without a traceback."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from statusflow.model.messages import Record


class StatusflowError(Exception):
    """The work cannot be done. The message names the cause and, where there is one, the remedy."""


class UsageError(StatusflowError):
    """A flag, variable or settings file is wrong."""


class BrokerError(StatusflowError):
    """Kafka cannot be reached, or refuses."""


class NoBroker(BrokerError):
    """Nothing answers at its address."""


class WaitFailed(StatusflowError):
    """A root did not reach the health that was waited for. The message says why."""

    def __init__(self, message: str, record: "Record | None" = None) -> None:
        super().__init__(message)
        self.record = record
        """The last record that was seen, if there was one."""


def may_pass(error: BaseException) -> bool:
    """Tells whether the error may be temporary, so that a long-running command should try again."""
    return isinstance(error, StatusflowError) and not isinstance(error, UsageError)
