"""The values of one filter. One that starts with `!` excludes, and `*` stands for any text."""

from collections.abc import Iterable, Set
from functools import lru_cache
from typing import NamedTuple

NOT = "!"
ANY = "*"


def is_plain(value: str) -> bool:
    """Tells whether the value stands for nothing but itself."""
    return ANY not in value and not value.startswith(NOT)


def matches(pattern: str, text: str) -> bool:
    """Matches a pattern with `*`. Each piece takes its earliest place, so the match never has to backtrack."""
    if ANY not in pattern:
        return pattern == text
    first, *middle, last = pattern.split(ANY)
    start, end = len(first), len(text) - len(last)
    if start > end or not (text.startswith(first) and text.endswith(last)):
        return False
    for piece in middle:
        if (found := text.find(piece, start, end)) < 0:
            return False
        start = found + len(piece)
    return True


class Patterns:
    """Alternatives. Those without a wildcard are kept apart, because a set or an index finds them at once."""

    def __init__(self, patterns: Iterable[str]) -> None:
        self.all = tuple(dict.fromkeys(patterns))
        self.exact = frozenset(pattern for pattern in self.all if ANY not in pattern)
        self.wild = tuple(pattern for pattern in self.all if ANY in pattern)

    def __bool__(self) -> bool:
        return bool(self.all)

    def fit(self, text: str) -> bool:
        return text in self.exact or (bool(self.wild) and any(matches(pattern, text) for pattern in self.wild))

    def among(self, texts: Iterable[str]) -> Set[str]:
        """Returns a set that holds those of the texts that fit, and none of the others."""
        return set(filter(self.fit, set(texts))) if self.wild else self.exact


class Values(NamedTuple):
    """A text must fit one that is wanted, if there are any, and none that is excluded."""

    wanted: Patterns
    excluded: Patterns

    @staticmethod
    def of(typed: Iterable[str]) -> "Values":
        return _parse(tuple(typed))

    def allow(self, text: str) -> bool:
        return (not self.wanted or self.wanted.fit(text)) and not self.excluded.fit(text)

    @property
    def named(self) -> Set[str]:
        """The only texts that can fit. It is empty if they cannot be listed."""
        return frozenset() if self.wanted.wild else self.wanted.exact

    @property
    def contradict(self) -> bool:
        """Tells whether every wanted value is also excluded. A wanted pattern counts only if a pattern excludes it."""
        return bool(self.wanted) and all(map(self.excluded.fit, self.wanted.all))


# A filter is asked about each key of a topic, and about each change.
@lru_cache(maxsize=1024)
def _parse(typed: tuple[str, ...]) -> Values:
    return Values(
        Patterns(value for value in typed if not value.startswith(NOT)),
        Patterns(value.removeprefix(NOT) for value in typed if value.startswith(NOT)),
    )
