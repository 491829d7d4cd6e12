"""A known error, and how its patterns match.

A pattern is a phrase in which `*` stands for any text. It is no regular expression, so that no pattern which a user
writes can take more than one pass over a line.
"""

import re
from dataclasses import dataclass
from functools import cache, cached_property


@dataclass(frozen=True)
class Signature:
    name: str
    fault: str = ""
    """`workload` or `infrastructure`."""
    hint: str = ""
    patterns: tuple[str, ...] = ()
    blames_node: bool = False
    follows_peer: bool = False
    examples: tuple[str, ...] = ()
    source: str = ""
    """Where the wording of the error was checked."""

    def matches(self, lowered: str) -> bool:
        """Returns whether a pattern occurs within one line of the text, which must be in lower case."""
        return any(
            longest in lowered and any(_occurs(pattern, line) for line in lowered.split("\n"))
            for pattern, longest in self._lowered
        )

    @cached_property
    def _lowered(self) -> list[tuple[str, str]]:
        """Each pattern with its longest literal part. Most texts lack that part, which makes it a quick first test."""
        return [(pattern, max(pattern.split("*"), key=len)) for pattern in map(str.lower, self.patterns)]


def _occurs(pattern: str, line: str) -> bool:
    """Matches each part as early as possible. That leaves the most room for the rest, so no backtracking is needed."""
    position = 0
    for part in _parts(pattern):
        if not (found := part.search(line, position)):
            return False
        position = found.end()
    return True


@cache
def _parts(pattern: str) -> list[re.Pattern[str]]:
    """Compiles the pattern's literal parts. They match at word boundaries, so `Xid 79` is not found in `Xid 790`."""
    parts = list(map(re.escape, pattern.split("*")))
    if pattern[:1].isascii() and pattern[:1].isalnum():
        parts[0] = f"(?<![a-z0-9]){parts[0]}"
    if pattern[-1:].isascii() and pattern[-1:].isalnum():
        parts[-1] = f"{parts[-1]}(?![a-z0-9])"
    return [re.compile(part) for part in parts if part]
