"""The indexes that follow each change say what indexes built from the rows alone would."""

import json
import os
import random

import pytest

from statusflow.engine import formats, lineage
from statusflow.engine.facts import Tick
from statusflow.engine.judging import Judge
from statusflow.engine.partition import Partition
from statusflow.engine.policy import Policy
from statusflow.resolvers.clock import Durations
from tests.support.objects import START
from tests.support.stages import JUDGE, recovered, route, step, stored_rows
from tests.table.stories import tangle

SEEDS = range(3000 if os.environ.get("HYPOTHESIS_PROFILE") == "long" else 40)


def facts_of(seed):
    for number, event in enumerate(tangle(random.Random(seed), 60)):
        yield from (fact for _, fact in route(json.dumps(event).encode(), number))
        yield formats.encode_fact(Tick(START + number + 0.5))


@pytest.mark.parametrize("seed", SEEDS)
def test_a_recovery_after_every_fact_changes_no_byte(seed):
    judge = Judge(Policy(retention=8, durations=Durations(*[3] * 7)), JUDGE.registry)
    steady, restarted = Partition(judge), Partition(judge)
    for offset, fact in enumerate(facts_of(seed)):
        restarted = recovered(restarted)
        assert sorted(map(str, step(restarted, fact, offset))) == sorted(map(str, step(steady, fact, offset)))
        assert stored_rows(restarted) == stored_rows(steady)


@pytest.mark.parametrize("seed", SEEDS)
def test_no_root_is_left_with_an_outdated_top_or_labels(seed):
    partition = Partition(JUDGE)
    for offset, fact in enumerate(facts_of(seed)):
        step(partition, fact, offset)
        for row in filter(partition.objects.is_live_root, partition.objects):
            record = partition.statuses[row.fact.address, row.fact.uid].record
            assert record.resource == lineage.placed(partition.objects, row, row.fact.root.resource)
            assert record.reason != "ResolverError"
