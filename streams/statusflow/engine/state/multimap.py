"""An index from a key to the rows that are filed under it, in the order of filing."""

from typing import Generic, TypeVar

R = TypeVar("R")
_FEW = 16


class MultiMap(dict[str, tuple[R, ...] | dict[R, None]], Generic[R]):
    """Stores a few rows in a tuple, which takes a third of the memory, and many in a dictionary for fast removal."""

    def file(self, key: str, row: R) -> None:
        rows = self.get(key, ())
        if isinstance(rows, dict):
            rows[row] = None
        elif row not in rows:
            self[key] = (*rows, row) if len(rows) < _FEW else dict.fromkeys((*rows, row))

    def unfile(self, key: str, row: R) -> None:
        rows = self[key]
        if isinstance(rows, dict):
            del rows[row]
        else:
            rows = self[key] = tuple([other for other in rows if other is not row])
        if not rows:
            del self[key]
