"""Turns text from a cluster into a limited number of label values.

The limits are on combinations, such as the statuses of one kind in one cluster. Limits on each label alone would
multiply, and one noisy kind would use up the values of all the others.
"""

import logging
from collections import Counter
from collections.abc import Collection, Mapping

from prometheus_client.core import Metric

from statusflow.diagnosis import catalogue
from statusflow.diagnosis.last_resort import OWN_STATUS
from statusflow.metrics.declaration import GaugeDeclaration
from statusflow.model import reasons
from statusflow.model.health import Health
from statusflow.model.wire import Cause, Record
from statusflow.records.entries import Entry
from statusflow.settings import Settings

OTHER = "Other"
MAX_WORD_LENGTH = 64
MAX_SERIES = 2000

_HEALTHS = frozenset(Health)
_IN_OWN_WORDS = (reasons.OTHER, OWN_STATUS)
"""These codes are too general for a label, so a cause with one of them is labelled with the cluster's own word."""
_WORDS = ("team", "cause")
_UNBOUNDED = ("cluster", *_WORDS)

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
    """Chooses the label values of one process.

    A word always gets the same label, so a count is taken back under the label it was added to.
    """

    def __init__(self, *, namespaces: bool = False, unhealthy_roots: bool = False) -> None:
        self.namespaces = namespaces
        self.unhealthy_roots = unhealthy_roots
        self._clusters = CardinalityLimit("clusters", each=200, overall=200)
        self._kinds = CardinalityLimit("kinds", each=100, overall=1000)
        self._statuses = CardinalityLimit("statuses", each=40, overall=4000)
        self._reasons = CardinalityLimit("reasons", each=20, overall=2000)

    @classmethod
    def of(cls, settings: Settings) -> "Labeller":
        return cls(namespaces=settings.metrics_namespaces, unhealthy_roots=settings.metrics_unhealthy_roots)

    def cluster(self, name: str) -> str:
        return name if self._clusters.admits((), name) else OTHER

    def kind(self, record: Record) -> Labels:
        """Gives the values of the labels cluster, group and kind."""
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


def cause_and_fault(cause: Cause | None, top: Entry) -> tuple[str, str]:
    """Gives the cause's code, which stays the same while the kubelet alternates between words for one failed pull."""
    if not cause:
        return "Flapping" if top.flapping else top.reasons[0] or top.health.value, ""
    reason = catalogue.reason_of(cause)
    return cause.reason if reason in _IN_OWN_WORDS else reason.code, catalogue.fault_of(cause).value


def bounded_gauge(gauge: GaugeDeclaration, counts: Mapping[Labels, int]) -> Metric:
    """Keeps the largest series, and counts the rest under the cluster, team and cause `Other`.

    The choice follows from the counts alone, so all replicas of `serve` make the same one.
    """
    bounded: Counter[Labels] = Counter()
    for rank, key in enumerate(sorted(counts, key=lambda key: (-counts[key], key))):
        values = (
            OTHER if _is_folded(label, value, is_small=rank >= MAX_SERIES) else value
            for label, value in zip(gauge.labels, key, strict=True)
        )
        bounded[tuple(values)] += counts[key]
    return gauge.family(bounded)


def _is_folded(label: str, value: str, *, is_small: bool) -> bool:
    """A cluster's name may be long, as an ARN is. Its length was limited when its events were read."""
    return label in _UNBOUNDED if is_small else label in _WORDS and len(value) > MAX_WORD_LENGTH
