"""Translates one row or fact of format 1 into today's types. For a child, it gives only the link to this root."""

from collections.abc import Iterator
from typing import Any

import msgspec

from statusflow.engine.evaluate.change_detection import cut_down, verdict_of
from statusflow.engine.state import keys
from statusflow.engine.state.facts import AnyChildFacts, Fact, Link, Nothing, RootFacts
from statusflow.engine.state.rows import ObjectRow, ShardRow, StatusRow
from statusflow.engine.state.versions import Version
from statusflow.kinds import kserve, kuscia
from statusflow.kinds.declaration import DEPLOYMENT, POD, REPLICA_SET
from statusflow.kinds.kubeflow import training
from statusflow.kinds.llm import cloudpods
from statusflow.model.times import parse_time
from statusflow.model.wire import Record
from statusflow.worker.migrations import format1, format2

_CHILD_KINDS = {
    group_kind[1]: group_kind
    for group_kind in (
        *(POD, REPLICA_SET, DEPLOYMENT, kserve.KNATIVE_SERVICE),
        *(kuscia.TASK_RESOURCE, cloudpods.SERVER, cloudpods.CONTAINER),
    )
}
_LONG_AGO = -1.0


class Translator:
    def __init__(self, row_key: str) -> None:
        self._cluster, group, kind, namespace, name = keys.split(row_key)
        self.group_kind = group, kind
        self._address = keys.address(self._cluster, self.group_kind, namespace, name, name)

    def facts(self, old: format1.Fact) -> list[Fact]:
        """Gives the children before the root, so that it is judged once. A deleted root goes first instead."""
        found = self._child(old.child, old.time) if old.child else []
        if old.root:
            root = self._root(old.root, old.time)
            if found and (found[0].address, found[0].uid) == (root.address, root.uid):
                root.links = found.pop().links  # a Pod that is its own child
            found.insert(0 if root.version.deleted else len(found), root)
        return found

    def rows(self, old: format1.Row) -> Iterator[ShardRow]:
        root = old.root
        own = old.children.pop(root.resource.uid, None) if root and self.group_kind == POD else None
        # Those for which an action was requested come first, so that one arrival can stand for them all.
        children = sorted(old.children.values(), key=lambda child: sorted(_rounds(child), reverse=True), reverse=True)
        asked: dict[str, tuple[int, int]] = {}
        for arrival, child in enumerate(children, -len(children) - 1):
            for action, round in (child.asked or {}).items():
                asked[action] = max((round, arrival), asked.get(action, (round, arrival)))
            for fact in self._child(child, old.time):
                yield _object_row(fact, arrival, replaced=child.replaced)

        for namesake in old.namesakes:
            version = Version(None, True, old.time, namesake.received, 0, 0, 0)
            yield _object_row(Fact(self._address, namesake.uid, None, version), -1, replaced=True)
            if record := namesake.record:
                first_seen, since = (parse_time(str(time)) or 0 for time in (record.first_seen, record.since))
                status = StatusRow(-1, self._address, namesake.uid, since, first_seen, since, False, _fitted(record))
                status.deleted_at = namesake.received
                yield status

        if root and old.reported and old.reported.record:
            (fact,) = self.facts(format1.Fact(old.time, root, own))
            yield _object_row(fact, -1, replaced=False)
            remembered = msgspec.structs.asdict(old.reported)
            status = StatusRow(
                -1, self._address, fact.uid, old.time, **remembered, truncated=old.truncated, asked=asked
            )
            status.record = _fitted(old.reported.record)
            status.deleted_at = root.revision.received if root.revision.deleted else None
            yield status

    def _root(self, old: format1.Root, time: float) -> Fact:
        resource = old.resource
        address = keys.address(
            self._cluster, (resource.group, resource.kind), resource.namespace, resource.name, resource.uid
        )
        fact = Fact(address, resource.uid, old.created, _version(old.revision, time))
        fact.root = RootFacts(resource, old.resolver, old.facts)
        if old.resolver == "cloudpods" and (server := msgspec.msgpack.decode(old.facts, type=cloudpods.Llm).server_id):
            fact.uses = (self._server(server),)
        return fact

    def _child(self, old: format1.Child, time: float) -> list[Fact]:
        version = _version(old.revision, time)
        if old.facts and old.facts[0] == "server":
            return self._view(old.facts, old.uid, version)
        home = keys.address(self._cluster, _CHILD_KINDS[old.kind], old.namespace, old.name, old.uid)
        link = Link(self._address, old.root_uid, self._child_facts(old.facts))
        return [Fact(keys.moved(home, keys.shard_of(self._address)), old.uid, old.created, version, links=(link,))]

    def _child_facts(self, old: list[Any] | None) -> AnyChildFacts:
        if not old or old[0] != "pod":
            return format2.child_facts(old) if old else Nothing()
        # Format 2 kept a Pod's first five fields in their places, and moved what a training job reads to the end.
        _, *shared, for_training = old[:7]
        if self.group_kind not in training.JOBS:
            return format2.child_facts(["pod", *shared])
        tag = "trainjob pod" if self.group_kind == training.TRAIN_JOB else "training pod"
        return format2.child_facts([tag, *shared], training=for_training or [])

    def _view(self, view: list[Any], server: str, version: Version) -> list[Fact]:
        """Stand-ins for a server and its containers, from which the resolver gathers the same view.

        `view` is what a Cloudpods server's row passed on to its llm's.
        """
        _, *rows, lacks_api = view
        own, primary = (row and format2.child_facts(row) for row in rows)
        primary = cloudpods.RowFacts("dify-redis", "", None, "", 0) if lacks_api else primary
        return [
            Fact(
                keys.address(self._cluster, group_kind, "", server, server),
                server,
                None,
                msgspec.structs.replace(version, deleted=facts is None),
                links=(Link(self._server(server), server, facts or Nothing()),),
            )
            for group_kind, facts in ((cloudpods.SERVER, own), (cloudpods.CONTAINER, primary))
        ]

    def _server(self, id: str) -> keys.Address:
        return keys.address(self._cluster, cloudpods.SERVER, "", id, id)


def home_of(row: ObjectRow) -> ObjectRow | None:
    """If the row is a copy in another shard, builds the row in the object's own shard that points to that copy."""
    fact, (group, kind, namespace, name) = row.fact, keys.path_of(row.fact.address)
    address = keys.address(keys.cluster_of(fact.address), (group, kind), namespace, name, fact.uid)
    if address == fact.address:
        return None
    home = Fact(address, fact.uid, fact.created, fact.version, copies=(keys.shard_of(fact.address),))
    return msgspec.structs.replace(row, fact=home)


def _rounds(child: format1.Child) -> list[int]:
    return list((child.asked or {}).values())


def _version(old: format1.Revision, time: float) -> Version:
    return Version(old.number, old.deleted, time, old.received, old.origin, old.offset, old.stamp)


def _object_row(fact: Fact, arrival: int, *, replaced: bool) -> ObjectRow:
    born = _LONG_AGO if replaced else fact.version.received if fact.created is None else fact.created
    return ObjectRow(-1, fact, fact.version.time, arrival, born, not fact.version.deleted)


def _fitted(record: Record) -> Record:
    """Release 0.1 allowed records that today's topics would refuse."""
    if not (smaller := cut_down(record.resource, verdict_of(record))):
        return record
    resource, verdict = smaller
    changes = {"message": verdict.message, "details": verdict.details, "causes": list(verdict.causes)}
    return msgspec.structs.replace(record, resource=resource, truncated=True, **changes)
