"""Counts of live roots, kept up to date as records change, so that a scrape never walks the table."""

from collections import Counter
from typing import Any

from statusflow.engine.row import Record
from statusflow.model.health import Health
from statusflow.monitoring.labels import Labeller, Labels

_UNHEALTHY = (Health.DEGRADED, Health.FAILED, Health.UNKNOWN)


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
        self.unhealthy: Counter[Labels] = Counter()
        """If opted in: cluster, group, kind, namespace and name, none of them folded; then health and reason."""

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
        kind = labeller.kind(record)
        where = (*kind, resource.namespace if labeller.namespaces else "")
        state = (*where, record.health, labeller.status(kind, record.status))
        _add(self.roots, state, amount)
        if record.stuck:
            _add(self.stuck, state, amount)
        if record.flapping:
            _add(self.flapping, state, amount)
        if record.truncated:
            _add(self.truncated, where, amount)
        for reason in {labeller.reason(kind, cause.reason) for cause in record.causes}:
            _add(self.causes, (*where, reason), amount)
        if labeller.unhealthy_roots and record.health in _UNHEALTHY:
            reason = labeller.reason(kind, record.causes[0].reason if record.causes else record.reason)
            root = (resource.cluster, resource.group, resource.kind, resource.namespace, resource.name)
            _add(self.unhealthy, (*root, record.health, reason), amount)


def _add(counter: Counter[Labels], key: Labels, amount: int) -> None:
    if total := counter.get(key, 0) + amount:
        counter[key] = total
    else:
        del counter[key]
