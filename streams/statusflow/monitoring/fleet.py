"""Counts of live roots, kept up to date as records change, so that a scrape never walks the table."""

from collections import Counter
from typing import Any

from statusflow.engine.row import Record
from statusflow.model.health import Health

OTHER = "Other"

_UNHEALTHY = (Health.DEGRADED, Health.FAILED, Health.UNKNOWN)

Labels = tuple[str, ...]


class Vocabulary:
    """Admits the first `limit` words and folds the rest into one, so a cluster cannot grow the series without bound."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._words: set[str] = set()

    def __call__(self, word: str) -> str:
        if word not in self._words:
            if len(self._words) >= self._limit:
                return OTHER
            self._words.add(word)
        return word


class Labeller:
    """One for each process. A word keeps its label, so what was counted under a label is uncounted under the same."""

    def __init__(self, *, namespaces: bool = False, unhealthy_roots: bool = False) -> None:
        self.namespaces = namespaces
        self.unhealthy_roots = unhealthy_roots
        self.cluster = Vocabulary(500)
        self.group = Vocabulary(200)
        self.kind = Vocabulary(300)
        self.status = Vocabulary(100)
        self.reason = Vocabulary(100)
        self.namespace = Vocabulary(2000)

    def kind_labels(self, record: Record) -> Labels:
        resource = record.resource
        return self.cluster(resource.cluster), self.group(resource.group), self.kind(resource.kind)


class Tally:
    """The live roots of one table partition. Keys start with cluster, group, kind and namespace (if opted in)."""

    def __init__(self, labeller: Labeller) -> None:
        self._labeller = labeller
        self.roots: Counter[Labels] = Counter()
        """Then health and status, as in `stuck` and `flapping`."""
        self.stuck: Counter[Labels] = Counter()
        self.flapping: Counter[Labels] = Counter()
        self.truncated: Counter[Labels] = Counter()
        self.causes: Counter[Labels] = Counter()
        """Then a reason: the roots that list at least one cause with it."""
        self.unhealthy: dict[tuple[str, str], Record] = {}
        """By cluster and uid, if opted in."""

    def replace(self, before: Record | None, after: Record | None) -> None:
        if before is not after:
            self._count(before, -1)
            self._count(after, 1)

    def counts(self) -> list[dict[str, Any]]:
        """For the metrics topic, which knows no namespaces."""
        summed: dict[Labels, dict[str, Any]] = {}
        for key, roots in sorted(self.roots.items()):
            names = {"cluster": key[0], "group": key[1], "kind": key[2], "health": key[4], "status": key[5]}
            count = summed.setdefault(tuple(names.values()), {**names, "roots": 0, "stuck": 0})
            count["roots"] += roots
            count["stuck"] += self.stuck[key]
        return list(summed.values())

    def _count(self, record: Record | None, amount: int) -> None:
        if record is None or record.health is Health.DELETED:
            return
        labeller, resource = self._labeller, record.resource
        where = (*labeller.kind_labels(record), labeller.namespace(resource.namespace) if labeller.namespaces else "")
        state = (*where, record.health, labeller.status(record.status))
        _add(self.roots, state, amount)
        if record.stuck:
            _add(self.stuck, state, amount)
        if record.flapping:
            _add(self.flapping, state, amount)
        if record.truncated:
            _add(self.truncated, where, amount)
        for reason in {labeller.reason(cause.reason) for cause in record.causes}:
            _add(self.causes, (*where, reason), amount)
        if labeller.unhealthy_roots and record.health in _UNHEALTHY:
            if amount > 0:
                self.unhealthy[resource.cluster, resource.uid] = record
            else:
                self.unhealthy.pop((resource.cluster, resource.uid), None)


def _add(counter: Counter[Labels], key: Labels, amount: int) -> None:
    if total := counter.get(key, 0) + amount:
        counter[key] = total
    else:
        del counter[key]
