"""Counts of live roots, kept up to date as records change, so that a scrape never walks the table."""

from collections import Counter
from typing import TypeVar

from statusflow.metrics.labels import OTHER, Labeller, Labels
from statusflow.metrics.lost_nodes import NodeLoss, loss_of
from statusflow.model import wire
from statusflow.model.health import UNHEALTHY, Health
from statusflow.model.wire import Record

MAX_COUNTS_BYTES = 900_000

_Key = TypeVar("_Key")


class TopCounts:
    """The counts of what is wrong. They cover tops alone, so that one failure counts once."""

    def __init__(self) -> None:
        self.live: Counter[Labels] = Counter()
        """The keys end with health and status, as do those of `stuck`, `flapping` and `unavailable`."""
        self.stuck: Counter[Labels] = Counter()
        self.flapping: Counter[Labels] = Counter()
        self.unavailable: Counter[Labels] = Counter()
        self.causes: Counter[Labels] = Counter()
        """The keys end with a reason. Each counts the tops that list at least one cause with that reason."""
        self.unhealthy: Counter[Labels] = Counter()
        """Filled only on request.

        A key is cluster, group, kind, namespace and name in full, and then health and reason.
        """
        self.losses: Counter[NodeLoss] = Counter()


class RootCounts:
    """The live roots of one table partition. Keys start with cluster, group, kind and namespace (if opted in)."""

    def __init__(self, labeller: Labeller) -> None:
        self._labeller = labeller
        self.live: Counter[Labels] = Counter()
        """The keys end with health and status, as do those of `stuck`, which only the metrics topic reports."""
        self.stuck: Counter[Labels] = Counter()
        self.truncated: Counter[Labels] = Counter()
        self.tops = TopCounts()

    def replace(self, before: Record | None, after: Record | None) -> None:
        if before is not after:
            self._count(before, -1)
            self._count(after, 1)

    def for_topic(self, room: int = MAX_COUNTS_BYTES) -> list[wire.Count]:
        """The metrics topic knows no namespaces. If one message cannot hold all, the smallest are counted as Other."""
        roots: Counter[Labels] = Counter()
        stuck: Counter[Labels] = Counter()
        for key, count in self.live.items():
            roots[*key[:3], *key[4:]] += count
            stuck[*key[:3], *key[4:]] += self.stuck[key]

        def count_of(key: Labels) -> wire.Count:
            cluster, group, kind, health, status = key
            return wire.Count(
                cluster=cluster,
                group=group,
                kind=kind,
                health=Health(health),
                status=status,
                roots=roots[key],
                stuck=stuck[key],
            )

        for key, _ in roots.most_common():
            room -= len(wire.encode_json(count_of(key))) + 1
            if room < 0:
                for counter in (roots, stuck):
                    amount = counter.pop(key)
                    counter[OTHER, OTHER, OTHER, key[3], OTHER] += amount
        return [count_of(key) for key in sorted(roots)]

    def _count(self, record: Record | None, amount: int) -> None:
        if record is None or record.health is Health.DELETED:
            return
        labeller, resource = self._labeller, record.resource
        kind = labeller.kind(record)
        where = (*kind, resource.namespace if labeller.namespaces else "")
        state = (*where, record.health, labeller.status(kind, record.status))
        _add(self.live, state, amount)
        if record.stuck:
            _add(self.stuck, state, amount)
        if record.truncated:
            _add(self.truncated, where, amount)
        if resource.part_of:
            return

        tops = self.tops
        _add(tops.live, state, amount)
        if record.stuck:
            _add(tops.stuck, state, amount)
        if record.flapping:
            _add(tops.flapping, state, amount)
        if record.available is False:
            _add(tops.unavailable, state, amount)
        for reason in {labeller.reason(kind, cause.reason) for cause in record.causes}:
            _add(tops.causes, (*where, reason), amount)
        if labeller.unhealthy_roots and record.health in UNHEALTHY:
            reason = labeller.reason(kind, record.causes[0].reason if record.causes else record.reason)
            root = (resource.cluster, resource.group, resource.kind, resource.namespace, resource.name)
            _add(tops.unhealthy, (*root, record.health, reason), amount)
        if loss := loss_of(record, kind[0]):
            _add(tops.losses, loss, amount)


def _add(counter: Counter[_Key], key: _Key, amount: int) -> None:
    if total := counter.get(key, 0) + amount:
        counter[key] = total
    else:
        del counter[key]
