"""What Lua and CEL share: their input, its limits, and the verdicts for a rule that gives none of its own."""

from typing import Self

import msgspec

from statusflow.ingest.events import WatchEvent
from statusflow.kinds.resolver import Verdict
from statusflow.model.health import Health

TERMINATING = Verdict("Progressing", Health.PROGRESSING, "Terminating", "Pending deletion")

HINT = "hint"
"""The key in `details` that says what is wrong with a script's result. The message itself must be Argo CD's."""

TOO_LONG = "The rule ran too long"
TOO_BIG = "The rule took too much memory"


class Subject(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """The object to judge. The items of an API server's list do not hold their own apiVersion and kind."""

    raw: bytes
    api_version: str
    kind: str

    @classmethod
    def of(cls, event: WatchEvent) -> Self:
        return cls(bytes(event.raw), event.api_version, event.group_kind[1])


class Limits(msgspec.Struct, frozen=True, array_like=True):
    """The limits of one run. The seconds are CPU time, so a busy machine does not make a script fail."""

    seconds: float
    lua_instructions: int
    lua_bytes: int


class Overrun(Exception):
    """A run hit a limit. The text says which."""


def script_error(message: str, hint: str = "") -> Verdict:
    return Verdict("Unknown", Health.UNKNOWN, "ScriptError", message, {HINT: hint} if hint else {})
