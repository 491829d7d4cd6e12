"""Turns text from a cluster into a limited number of label values.

The limits are on combinations, such as the statuses of one kind in one cluster. Limits on each label alone would
multiply, and one noisy kind would use up the values of all the others.
"""

import logging
from collections import Counter
from collections.abc import Collection

from statusflow.diagnosis import catalogue
from statusflow.model.health import Health
from statusflow.model.wire import Record

OTHER = "Other"
MAX_WORD_LENGTH = 64

_HEALTHS = frozenset(Health)

Labels = tuple[str, ...]

log = logging.getLogger(__name__)


class CardinalityLimit:
    """Admits the first `each` words of a scope, and the first `overall` of all scopes. It never changes its answer."""

    def __init__(self, what: str, *, each: int, overall: int) -> None:
        self._what, self._each, self._overall = what, each, overall
        self._admitted: set[tuple[Labels, object]] = set()
        self._used: Counter[Labels] = Counter()
        self._warned = False

    def admits(self, scope: Labels, word: object) -> bool:
        if (scope, word) in self._admitted:
            return True
        if self._used[scope] < self._each and len(self._admitted) < self._overall:
            self._admitted.add((scope, word))
            self._used[scope] += 1
            return True
        if not self._warned:
            self._warned = True
            log.warning("Too many %s for the metrics: further ones are counted as %s", self._what, OTHER)
        return False


class Labeller:
    """Each process has one.

    A word always gets the same label, so a count is taken back under the label it was added to.
    """

    def __init__(self, *, namespaces: bool = False, unhealthy_roots: bool = False) -> None:
        self.namespaces = namespaces
        self.unhealthy_roots = unhealthy_roots
        self._clusters = CardinalityLimit("clusters", each=200, overall=200)
        self._kinds = CardinalityLimit("kinds", each=100, overall=1000)
        self._statuses = CardinalityLimit("statuses", each=40, overall=4000)
        self._reasons = CardinalityLimit("reasons", each=20, overall=2000)

    def cluster(self, name: str) -> str:
        return name if self._clusters.admits((), name) else OTHER

    def kind(self, record: Record) -> Labels:
        """Cluster, group and kind."""
        resource = record.resource
        cluster, group_kind = self.cluster(resource.cluster), (resource.group, resource.kind)
        return (cluster, *group_kind) if self._kinds.admits((cluster,), group_kind) else (cluster, OTHER, OTHER)

    def status(self, kind: Labels, word: str) -> str:
        return _folded(word, _HEALTHS, self._statuses, kind)

    def reason(self, kind: Labels, word: str) -> str:
        return _folded(word, catalogue.WORDS, self._reasons, kind)


def _folded(word: str, known: Collection[str], limit: CardinalityLimit, kind: Labels) -> str:
    """Known words always keep their name, because alerts are written against them."""
    return word if word in known or (len(word) <= MAX_WORD_LENGTH and limit.admits(kind, word)) else OTHER
