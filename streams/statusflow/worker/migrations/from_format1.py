"""Converts a whole table of format 1, with the facts that it had yet to apply, into today's rows.

Each old row becomes a small partition of its own, in which today's engine applies that row's facts. So every root
announces just what it would have. Only then are the pieces of each object merged.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping

import cramjam
import msgspec

from statusflow.engine.evaluate.effects import Effects
from statusflow.engine.evaluate.evaluator import Evaluator
from statusflow.engine.partition import Partition
from statusflow.engine.state import formats
from statusflow.engine.state.facts import Fact, Tick
from statusflow.engine.state.rows import Channel, Message, ObjectRow, ShardRow, StatusRow
from statusflow.kinds.llm import cloudpods
from statusflow.worker.changelog.layout import Layout
from statusflow.worker.changelog.turn import Turn
from statusflow.worker.migrations import format1
from statusflow.worker.migrations.merging import merge
from statusflow.worker.migrations.rebasing import rebased, shard_of_row
from statusflow.worker.migrations.translating import Translator, home_of

OldFact = format1.Fact | format1.Tick

_decode_rows = msgspec.msgpack.Decoder(list[ShardRow]).decode


class FromFormat1:
    """Call `take` for each old partition, then `finish`, and commit each turn. Then `rows` gives the new partitions."""

    def __init__(self, evaluator: Evaluator, layout: Layout, input_offsets: Mapping[int, int]) -> None:
        self._evaluator, self._layout, self._input_offsets = evaluator, layout, input_offsets
        self._pieces: defaultdict[int, list[bytes]] = defaultdict(list)
        """By new partition. Compressed, because one worker must hold what all of them held."""
        self._llms: dict[str, tuple[format1.Row, list[OldFact], bool]] = {}
        self._relayed: defaultdict[str, list[OldFact]] = defaultdict(list)
        self._server_rows: list[ShardRow] = []
        self._server_facts: list[Fact] = []

    def take(self, rows: Mapping[str, bytes], facts: Iterable[tuple[str, int, bytes]], committed: int) -> Turn:
        """`facts` are those from the commit on, each with its row's key and its offset."""
        unapplied: defaultdict[str, list[OldFact]] = defaultdict(list)
        for key, offset, stored in facts:
            if key not in rows or offset > format1.row_offset(rows[key]):
                unapplied[key].append(format1.decode_fact(stored))

        turn, pieces = Turn(), []
        for key in dict.fromkeys([*rows, *unapplied]):
            old, translator = format1.decode_row(rows[key]) if key in rows else format1.Row(), Translator(key)
            in_doubt = old.offset >= committed
            if translator.group_kind == cloudpods.SERVER:
                self._take_server(translator, old, unapplied[key], in_doubt)
            elif translator.group_kind == cloudpods.LLM and key not in self._llms:
                self._llms[key] = old, unapplied[key], in_doubt
            else:
                pieces += self._caught_up(translator, old, unapplied[key], in_doubt, turn)
        self._keep([*pieces, *filter(None, (home_of(row) for row in pieces if isinstance(row, ObjectRow)))])
        return turn

    def _take_server(self, translator: Translator, old: format1.Row, facts: list[OldFact], in_doubt: bool) -> None:
        """A server's row was ahead of its llm's by what it had relayed, so that is applied first."""
        for message in old.outbox if in_doubt else ():
            if message.topic is format1.Topic.FACTS and message.value:
                self._relayed[message.key].append(format1.decode_fact(message.value))
        self._server_rows += translator.rows(old)
        self._server_facts += [
            new for fact in facts if isinstance(fact, format1.Fact) for new in translator.facts(fact)
        ]

    def finish(self) -> Turn:
        """Converts Cloudpods' llms and servers. They were in different partitions, so all of those had to be read."""
        turn, rows = Turn(), self._server_rows
        for key in dict.fromkeys([*self._llms, *self._relayed]):
            old, facts, in_doubt = self._llms.get(key) or (format1.Row(), [], False)
            found = self._caught_up(Translator(key), old, facts + self._relayed[key], in_doubt, turn)
            rows += [row for row in found if not isinstance(row, ObjectRow) or row.fact.root]  # not the stand-ins
        self._keep(self._apply(merge(rows, self._input_offsets), self._server_facts, turn))
        return turn

    def rows(self, number: int) -> list[ShardRow]:
        blobs = self._pieces.pop(number, ())
        return merge(
            (row for blob in blobs for row in _decode_rows(cramjam.zstd.decompress(blob))), self._input_offsets
        )

    def _caught_up(
        self, translator: Translator, old: format1.Row, facts: list[OldFact], in_doubt: bool, turn: Turn
    ) -> list[ShardRow]:
        rows = list(translator.rows(old))
        statuses = [row for row in rows if isinstance(row, StatusRow)]
        if in_doubt:
            unsent = [message for message in old.outbox if message.value and message.topic <= format1.Topic.ACTIONS]
            if statuses:
                statuses[0].outbox = [Message(Channel(m.topic), m.key, m.value or b"") for m in unsent]
            turn.outboxes += statuses
            turn.records += statuses
        new = ([Tick(fact.time)] if isinstance(fact, format1.Tick) else translator.facts(fact) for fact in facts)
        return self._apply(rows, [fact for found in new for fact in found], turn) if facts else rows

    def _apply(self, rows: list[ShardRow], facts: Iterable[Fact | Tick], turn: Turn) -> list[ShardRow]:
        partition, offset = Partition(self._evaluator, rows), -1
        for offset, fact in enumerate(facts):
            for effects in _effects_of(partition, fact, offset):
                turn.add_effects(0, effects)
        return list(rebased(partition.rows(), offset + 1))

    def _keep(self, rows: Iterable[ShardRow]) -> None:
        by_partition: defaultdict[int, list[ShardRow]] = defaultdict(list)
        for row in rows:
            (number,) = self._layout.partitions_of(shard_of_row(row))
            # Its outbox is in the turn.
            by_partition[number].append(msgspec.structs.replace(row, outbox=[]) if isinstance(row, StatusRow) else row)
        for number, found in by_partition.items():
            self._pieces[number].append(bytes(cramjam.zstd.compress(formats.pack(found), level=1)))


def _effects_of(partition: Partition, fact: Fact | Tick, offset: int) -> Iterator[Effects]:
    if isinstance(fact, Tick):
        yield from partition.tick(fact, offset)
    else:
        partition.apply(fact, offset, effects := Effects())
        yield effects
