"""What the words of a search find. Each entry is judged by itself, so a stream and a list agree."""

import re
from collections.abc import Sequence
from functools import lru_cache

from statusflow.kinds.declaration import NODE, POD
from statusflow.kinds.names import names_kind
from statusflow.model.health import Health
from statusflow.records.entries import Entry
from statusflow.records.text.wording import NOT_SERVING, STILL_SERVING

_HEALTHS = {health.casefold(): health for health in Health}
_PHRASES = (NOT_SERVING, STILL_SERVING)
_TERM = re.compile("|".join((*(rf"{phrase}(?!\S)" for phrase in _PHRASES), r"\S+")))
_PUNCTUATION = "()[],:\"'"
"""Lists print these characters around their words, so people copy them into a search."""

_NUMBERED = re.compile(r"(?:[a-z0-9]*[a-z])?[0-9]{2,5}")
"""A part of a name that ends in a count, as in gpu-10 or node12. A longer number is a date or an id."""
_GENERATED = re.compile(r"(?=.*[a-z])[bcdfghjklmnpqrstvwxz2456789]{5,}")
"""A hash or a random suffix, in the alphabet that Kubernetes uses for those."""
_PART_SO_FAR, _REST_OF_PART = re.compile(r"[a-z0-9]*"), re.compile(r"[0-9]+(?![a-z0-9])")
_LONGEST_PART = 63


@lru_cache(maxsize=256)
def terms_of(query: str) -> frozenset[str]:
    """Returns the words that must all fit. What a list says of serving is one term, since `not` alone is everywhere."""
    words = (word.strip(_PUNCTUATION) or word for word in query.casefold().split())
    return frozenset(_TERM.findall(" ".join(words)))


def holds(text: str, word: str) -> bool:
    """Tells whether the word occurs in the text, other than as the start of a higher number."""
    if not word[-1:].isdigit():
        return word in text
    start = text.find(word)
    while start >= 0 and _cuts_a_number(text, start + len(word)):
        start = text.find(word, start + 1)
    return start >= 0


def _cuts_a_number(text: str, place: int) -> bool:
    if not (rest := _REST_OF_PART.match(text, place, place + _LONGEST_PART)):
        return False
    backwards = _PART_SO_FAR.findall(text[max(place - _LONGEST_PART, 0) : place][::-1])[0]
    part = backwards[::-1] + rest[0]
    return bool(_NUMBERED.fullmatch(part)) and not _GENERATED.fullmatch(part)


def select(entries: Sequence[Entry], term: str) -> list[Entry]:
    """Returns the entries that one term finds."""
    if term in _PHRASES:
        return [entry for entry in entries if term in (entry.serving or entry.text)]
    if _HEALTHS.get(term) is Health.HEALTHY:
        # As text it would find each Unhealthy probe, and each Degraded root whose own system calls it Healthy.
        return [entry for entry in entries if entry.health is Health.HEALTHY or term in entry.name.casefold()]
    if term in _HEALTHS:
        return [entry for entry in entries if entry.health is _HEALTHS[term] or term in entry.text]
    typed, slash, name = term.partition("/")
    if not slash:
        # The first test saves a call for most entries.
        return [entry for entry in entries if term in entry.text and holds(entry.text, term)]
    kinds = {kind for kind in {(entry.group, entry.kind) for entry in entries} if names_kind(typed, *kind)}
    is_pod, is_node = names_kind(typed, *POD), names_kind(typed, *NODE)
    return [
        entry
        for entry in entries
        if (term in entry.text and holds(entry.text, term))
        or ((entry.group, entry.kind) in kinds and holds(f"{entry.namespace}/{entry.name}".casefold(), name))
        or (is_pod and holds(entry.text, f" {name}"))
        or (is_node and any(node.startswith(name) and holds(node, name) for node in entry.nodes))
    ]
