"""Every command imports the patterns for logs, and few use them."""

import re
from functools import cached_property


class LazyPattern:
    """A regular expression that is compiled when it is first called for."""

    def __init__(self, pattern: str, flags: int = 0) -> None:
        self._pattern, self._flags = pattern, flags

    @cached_property
    def _compiled(self) -> re.Pattern[str]:
        return re.compile(self._pattern, self._flags)

    def __call__(self) -> re.Pattern[str]:
        return self._compiled
