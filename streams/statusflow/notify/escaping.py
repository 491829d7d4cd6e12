"""Escapes a cluster's text, so that a chat finds no mention, markup or link in it. Commands stay safe to copy."""

import re
import shlex
from dataclasses import replace
from functools import lru_cache

from statusflow.notify.formatting import MessageText, shortened
from statusflow.records.text.printable import printable

# No escape works in all chats, so each active character is replaced by one that only looks like it.
_ACTIVE = re.compile(r"[@<*`~|#\\]|(?<!\w)_+|_+(?!\w)|\](?=\s*[(\[:])|:(?=//)|(?<=www)\.", re.IGNORECASE)
_LOOKALIKES = str.maketrans(
    {
        "@": "\N{FULLWIDTH COMMERCIAL AT}",
        "<": "\N{SINGLE LEFT-POINTING ANGLE QUOTATION MARK}",
        "*": "\N{ASTERISK OPERATOR}",
        "`": "'",
        "~": "\N{TILDE OPERATOR}",
        "|": "\N{DIVIDES}",
        "#": "\N{FULLWIDTH NUMBER SIGN}",
        "\\": "\N{SET MINUS}",
        "_": "\N{FULLWIDTH LOW LINE}",
        "]": "]\N{WORD JOINER}",
        ":": ":\N{WORD JOINER}",
        ".": "\N{ONE DOT LEADER}",
    }
)
_HOST_DOT = re.compile(r"(?<=\w)\.(?=[^\W\d]{2})")

_COMMAND = "Next"
_COMMAND_LENGTH = 1400
"""A command with the longest names that Kubernetes allows is shorter than this."""
# A lookalike would change a command. A shell ignores an empty pair of quotes, but it breaks up a mention or a link.
_GAP = re.compile(r"(?<=[@#])(?=.)|(?<=:)(?=//)|(?<=www)(?=\.)", re.IGNORECASE)
# A chat that parses its text would also show the `:aws:` of an ARN as an emoji.
_GAP_WITH_HOSTS = re.compile(rf"{_GAP.pattern}|(?={_HOST_DOT.pattern})|(?<=:)(?=[\w+-]+:)", re.IGNORECASE)
# No quoting disarms the other characters, or an underscore at the edge of a word. A page shows two spaces as one.
_UNQUOTABLE = re.compile(r"[^\w@#%+=:,./() -]|(?<!\w)_|_(?!\w)|  ")


def inert(text: str) -> str:
    """Returns the text as one line in which a chat finds no mention, markup or link."""
    return _ACTIVE.sub(lambda found: found[0].translate(_LOOKALIKES), printable(text))


def inert_with_hosts(text: str) -> str:
    """Does the same as `inert`, for a chat that also turns a bare `example.com` into a link."""
    return _HOST_DOT.sub(".".translate(_LOOKALIKES), inert(text))


def facts(message: MessageText, *, with_hosts: bool = False) -> dict[str, str]:
    """Returns the message's facts made inert. Its command means the same to a shell as before, or is left out."""
    escape = inert_with_hosts if with_hosts else inert
    escaped = {
        name: _command(text, _GAP_WITH_HOSTS if with_hosts else _GAP) if name == _COMMAND else escape(text)
        for name, text in message.facts.items()
    }
    return {name: text for name, text in escaped.items() if text}


def body(message: MessageText, *, with_hosts: bool = False, room: int | None = None) -> str:
    """Returns the message's lines made inert, in at most `room` characters.

    The command is never cut. If the lines are too long, it comes last, or is left out if it needs over half the room.
    """
    safe = facts(message, with_hosts=with_hosts)
    workloads = list(map(inert_with_hosts if with_hosts else inert, message.workloads))
    lines = replace(message, facts=safe, workloads=workloads).lines()
    whole = "\n".join(lines)
    if room is None or len(whole) <= room:
        return whole
    command = f"{_COMMAND}: {safe[_COMMAND]}" if _COMMAND in safe else None
    ending = f"\n{command}" if command and len(command) < room // 2 else ""
    return shortened("\n".join(line for line in lines if line != command), room - len(ending)) + ending


@lru_cache(maxsize=2)  # an alert has the command both among its facts and in its body
def _words(command: str) -> tuple[str, ...]:
    return tuple(shlex.split(command))


def _command(text: str, gap: re.Pattern[str]) -> str:
    """Returns a command of the same words in which a chat finds nothing to act on, or "" if there is none."""
    try:
        words = _words(text)
    except ValueError:
        return ""
    if any(map(_UNQUOTABLE.search, words)):
        return ""
    command = " ".join("''".join(map(shlex.quote, gap.split(word))) for word in words)
    return command if len(command) <= _COMMAND_LENGTH else ""
