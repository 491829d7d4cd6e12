"""A cache for the few functions that each event calls several times."""

from collections.abc import Callable
from typing import TypeVar

K = TypeVar("K")
V = TypeVar("V")


class Memo(dict[K, V]):
    """Computes a missing value, and keeps it if its key is small. Unlike a wrapper, it runs no Python code on a hit."""

    def __init__(self, compute: Callable[[K], V], is_small: Callable[[K], bool], size: int) -> None:
        self._compute, self._is_small, self._size = compute, is_small, size

    def __missing__(self, key: K) -> V:
        value = self._compute(key)
        if self._is_small(key):
            if len(self) >= self._size:
                self.clear()
            self[key] = value
        return value
