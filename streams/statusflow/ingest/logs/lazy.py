"""Delays compiling the patterns for logs, because every command imports them and few commands use them."""

import re
from functools import cached_property


class LazyPattern:
    """A regular expression that is compiled on first use."""

    def __init__(self, pattern: str, flags: int = 0) -> None:
        self._pattern, self._flags = pattern, flags

    @cached_property
    def _compiled(self) -> re.Pattern[str]:
        return re.compile(self._pattern, self._flags)

    def __call__(self) -> re.Pattern[str]:
        return self._compiled
