"""Merges the pieces of one object, which format 1 spread over the rows of several roots, into one row."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

import msgspec

from statusflow.engine.state.keys import Address
from statusflow.engine.state.rows import ObjectRow, ShardRow, StatusRow
from statusflow.model import wire


def merge(rows: Iterable[ShardRow], input_offsets: Mapping[int, int]) -> list[ShardRow]:
    """`input_offsets` are the commits on the inputs, by origin. What lies beyond them will be read again."""
    pieces: defaultdict[tuple[Address, str], list[ObjectRow]] = defaultdict(list)
    statuses: dict[tuple[Address, str], StatusRow] = {}
    for row in rows:
        if isinstance(row, ObjectRow):
            pieces[row.fact.address, row.fact.uid].append(row)
        elif isinstance(row, StatusRow) and row.record:
            # A root is there twice only if the topics were grown by hand.
            twin = statuses.get((row.address, row.uid))
            if not (twin and twin.record) or wire.recency(twin.record) < wire.recency(row.record):
                statuses[row.address, row.uid] = row

    misinformed: set[Address] = set()
    objects = [_one_object(found, input_offsets, misinformed) for found in pieces.values()]
    winners = {row.fact.address: row.fact.uid for row in sorted(objects, key=lambda row: row.rank)}
    for status in statuses.values():
        if status.deleted_at is None and (status.address in misinformed or winners.get(status.address) != status.uid):
            status.wake_at = status.time  # no event may ever come, so the first tick puts it right
    return [*objects, *statuses.values()]


def _one_object(pieces: list[ObjectRow], input_offsets: Mapping[int, int], misinformed: set[Address]) -> ObjectRow:
    """Merges the pieces of one object, and adds the roots that had an outdated piece to `misinformed`.

    An outdated piece belongs to a root that the object has left. Release 0.1 never updated such a root.
    """
    newest = pieces[0]
    for piece in pieces[1:]:
        if piece.fact.version.supersedes(newest.fact.version):
            newest = piece
    version, alike = newest.fact.version, msgspec.structs.replace
    behind = [p for p in pieces if version.supersedes(alike(p.fact.version, stamp=version.stamp))]
    if behind and version.offset >= input_offsets.get(version.origin, 0):
        # The event may instead have reached only some of its roots. It will be read again, and must then count.
        version, behind = alike(version, deleted=False), []
    for piece in behind:
        misinformed.update(link.target for link in piece.fact.links)
        if piece.fact.root:
            misinformed.add(piece.fact.address)

    kept = [piece.fact for piece in (*pieces, newest) if piece not in behind]
    newest.fact = alike(
        newest.fact,
        version=version,
        root=next((fact.root for fact in reversed(kept) if fact.root), None),
        links=tuple({link.target: link for fact in kept for link in fact.links}.values()),
        copies=tuple(sorted({shard for fact in kept for shard in fact.copies})),
    )
    newest.born = min(piece.born for piece in pieces)
    return newest
