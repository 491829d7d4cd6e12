"""Errors that a user can act on. The command line prints them in one line, without a traceback."""


class StatusflowError(Exception):
    """The work cannot be done. The message names the cause and, where there is one, the remedy."""


class UsageError(StatusflowError):
    """A flag, variable or settings file is wrong."""
