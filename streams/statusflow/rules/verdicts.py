"""What Lua and CEL share: limits, and the verdicts for a rule that gives none of its own."""

import re

import msgspec

from statusflow.model.health import Health
from statusflow.resolvers.base import Verdict

TERMINATING = Verdict("Progressing", Health.PROGRESSING, "Terminating", "Pending deletion")

TOO_LONG = "The rule ran too long"
TOO_BIG = "The rule took too much memory"


class Limits(msgspec.Struct, frozen=True, array_like=True):
    """For one run. Seconds are the processor's, so a busy machine fails no script."""

    seconds: float
    lua_instructions: int
    lua_bytes: int


class Overrun(Exception):
    """A run hit a limit. The text says which."""


def script_error(message: str) -> Verdict:
    return Verdict("Unknown", Health.UNKNOWN, "ScriptError", message)


def without_values(message: str, source: str) -> str:
    """An interpreter quotes both names and values. What is not in the rule's source came from the object."""

    def kept(quoted: re.Match[str]) -> str:
        return quoted[0] if quoted[1] in source or quoted[1] == "?" else "'...'"

    # A value that holds a quote would end its quotation early, so the text ends at the first that is withheld.
    return re.sub(r"'([^']*)(?:'|$)", kept, message).partition("'...'")[0].rstrip()
