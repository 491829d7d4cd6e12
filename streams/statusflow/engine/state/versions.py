"""Decides which of two events about one object is newer."""

from typing import Any

import msgspec

MAX_DIGITS = 512

# Events of one object that cross partitions overtake each other by less than this.
_REORDERING_SECONDS = 60

Number = int | str
"""A version number. It is a string of digits if it does not fit a stored integer."""


class Version(msgspec.Struct, array_like=True, omit_defaults=True, gc=False):
    """The position of one event among those of its object. It is stored, so read `formats` before changing it."""

    number: Number | None
    """The object's own version, if that is a number."""
    deleted: bool
    time: float
    """When the event happened. Changes are dated by this time."""
    received: float
    """When Kafka received the event. Rows expire by this time."""
    origin: int
    """A hash of the input topic and partition."""
    offset: int
    stamp: int
    """A hash of the release, the user's rules, and whether a selector chose the object."""
    epoch: float | None = None
    """When the sender began the list that the event comes from or follows."""

    @property
    def listed_at(self) -> float:
        """Returns the epoch, or 0. It is capped at `received`, because a future epoch would outrank all later lists."""
        return min(self.epoch or 0, self.received)

    def supersedes(self, held: "Version") -> bool:
        """Returns whether this version replaces the stored one. Epochs decide first, then numbers, then arrival."""
        if self.epoch != held.epoch:
            # A list is the truth as of its start, even if a restore of etcd has set the numbers back.
            if self._listed_after(held):
                return not self._repeats(held)
            if held._listed_after(self):
                return False
        if type(self.number) is int and type(held.number) is int and self.number != held.number:
            return self.number > held.number
        mine: tuple[Any, ...]
        theirs: tuple[Any, ...]
        if self.number is not None and held.number is not None:
            mine, theirs = _magnitude(self.number), _magnitude(held.number)
        elif self.origin == held.origin and not self._is_of_a_new_log(held):
            mine, theirs = (self.offset,), (held.offset,)
        else:
            mine, theirs = (self.received, self.origin), (held.received, held.origin)
        # An equal version applies once more as a deletion, or under other rules, so that a new list applies those
        # rules.
        return mine > theirs or (mine == theirs and not held.deleted and (self.deleted or self.stamp != held.stamp))

    def is_other_than(self, held: "Version") -> bool:
        """Returns whether this is known to be another version, and not the same one that a list has sent again."""
        return self.deleted != held.deleted or self.number != held.number

    def went_back(self, held: "Version") -> bool:
        """Returns whether this was sent later but has a lower number. It is a repeat, or the cluster was restored."""
        if self.number is None or held.number is None or self.epoch is not None or self.time < held.time:
            return False
        if self.origin == held.origin:
            later = self.offset > held.offset
        else:
            later = self.received > held.received + _REORDERING_SECONDS
        return later and _magnitude(self.number) < _magnitude(held.number)

    def _is_of_a_new_log(self, held: "Version") -> bool:
        """Returns whether the input topic was deleted and created again between the two events."""
        return self.offset <= held.offset and self.received > held.received + _REORDERING_SECONDS

    def _listed_after(self, other: "Version") -> bool:
        if self.epoch is None or other.listed_at > self.epoch:
            return False
        # A sender with epochs also says when it heard the event, which may be long before Kafka received it.
        heard = other.received if other.epoch is None else other.time
        return self.listed_at >= heard

    def _repeats(self, held: "Version") -> bool:
        same = (self.number, self.deleted, self.stamp) == (held.number, held.deleted, held.stamp)
        return same and self.number is not None


def went_back_warning(cluster: str) -> str:
    return (
        f"{cluster}: events with a lower resourceVersion than earlier ones are being dropped. That is harmless if old "
        "events were sent again. If etcd was restored, list the cluster again with an `epoch`, as `collect` does"
    )


def number_of(version: str | int) -> Number | None:
    digits = str(version)
    if not (digits.isascii() and digits.isdigit() and len(digits) <= MAX_DIGITS):
        return None
    number = int(digits)
    return number if number < 2**64 else str(number)


def _magnitude(number: Number) -> tuple[Any, ...]:
    return (len(number), number) if isinstance(number, str) else (0, number)
