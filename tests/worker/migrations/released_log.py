"""Runs on release 0.2. For each line of standard input, prints the topics as that release leaves them.

A line holds events, each with its time, and how the release ends once it has routed them all:

- "stopped": it has applied every fact.
- "killed": it dies in a seeded write, of which a part arrives.
- "converting": it stops before a seeded fact. Its own conversion announces a part of the rest, and writes no row.
"""

import asyncio
import base64
import json
import random
import sys
from collections import defaultdict

from aiokafka import ConsumerRecord, TopicPartition
from statusflow.engine.intake import Intake, Rules
from statusflow.engine.judging import Judge
from statusflow.engine.routing import Receipt
from statusflow.envelopes.decode import decode
from statusflow.kafka.reading import Batch
from statusflow.table.commit import Committer
from statusflow.table.layout import Layout
from statusflow.table.resolving import Resolving

from statusflow.engine import formats
from statusflow.engine.partition import Partition
from statusflow.engine.policy import Policy
from statusflow.kafka.topics import Topics

NAMES = Topics("t")
INTAKE, JUDGE = Intake(Policy(), Rules()), Judge(Policy(), Rules().registry)


async def work(events):
    """The facts and ticks, each write with the offset of the fact that it is for, and the partition at the end."""
    facts, writes, partition, position = [], [], Partition(JUDGE), 0

    async def deliver(outgoing):
        records = [(topic, *record) for (topic, _), found in outgoing.records.items() for record in found]
        if records:
            writes.append((position, [record for record in records if record[0] != NAMES.facts]))
            facts.extend(value for topic, _, value, _ in records if topic == NAMES.facts)

    async def drain():
        nonlocal position
        while position < len(facts):
            record = ConsumerRecord(NAMES.facts, 0, position, 0, 0, None, facts[position], None, 0, 0, ())
            await resolving.handle([Batch(TopicPartition(NAMES.facts, 0), [record], position + 1)])
            position += 1

    resolving = Resolving(lambda _: partition, Committer(Layout(NAMES, 1, 1, 1, 1, 1, 1), deliver).commit)
    for offset, (time, event) in enumerate(events):
        while (due := partition.next_due(time)) is not None:
            facts.append(formats.encode_fact(partition.make_tick(due, {})))
            await drain()
        for item in decode(json.dumps(event).encode()):
            taken = INTAKE.take(item, Receipt("default", time, 0, offset))
            facts.extend(fact for _, fact in (taken if isinstance(taken, list) else ()))
        await drain()
    return facts, writes, partition


async def left(events, ending, chance):
    facts, writes, partition = await work(events)
    committed = len(facts)
    if ending == "killed" and writes:
        last = chance.randrange(max(0, len(writes) - 6), len(writes))
        position, records = writes[last]
        # Each topic keeps the order of its records, so what arrives of it is a beginning.
        arrived = {topic: chance.randint(0, len(records)) for topic, *_ in records}
        writes[last:] = [(position, [record for n, record in enumerate(records) if n < arrived[record[0]]])]
        committed = chance.randint(max(0, position - 3), position)
    elif ending == "converting":
        committed = chance.randint(max(0, len(facts) - 12), len(facts))
        reached = chance.randint(committed, len(facts))
        writes = [
            (at, [record for record in records if at < committed or record[0] != NAMES.changelog])
            for at, records in writes
            if at < reached
        ]

    topics = defaultdict(list, {NAMES.facts: [(None, text(fact), []) for fact in facts]})
    for topic, key, value, headers in (record for _, records in writes for record in records):
        topics[topic].append((key.decode(), value and text(value), [(name, text(one)) for name, one in headers or ()]))
    timers = {status.key: JUDGE.due(status) for status in partition.statuses.values()}
    return {"topics": topics, "committed": committed, "timers": timers}


def text(value):
    return base64.b64encode(value).decode()


async def main():
    for seed, line in enumerate(sys.stdin):
        print(json.dumps(await left(*json.loads(line), random.Random(seed))))


if __name__ == "__main__":
    asyncio.run(main())
