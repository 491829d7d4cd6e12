"""Whatever a crash keeps of a turn's writes, the next owner ends where an uninterrupted run does."""

import itertools
import json
import os
import random

import pytest

from statusflow.engine import partition
from statusflow.engine.evaluate.evaluator import Evaluator
from statusflow.engine.policy import Policy
from statusflow.kinds.clock import Durations
from statusflow.worker.changelog import commit, turn
from tests.support.stages import EVALUATOR, stored_rows
from tests.worker.changelog import twin
from tests.worker.changelog.stories import story
from tests.worker.changelog.twin import TOPICS, Crash, Worker

SEEDS = range(5000 if os.environ.get("HYPOTHESIS_PROFILE") == "long" else 60)
EVERY_SUBSET_UP_TO = 6
"""Records in a write. Of a larger one, as many subsets are drawn."""

BRIEF = Durations(*[2] * 7)
HASTY = Evaluator(
    Policy(retention=3, stuck_after=2, flapping_count=2, flapping_window=4, durations=BRIEF), EVALUATOR.registry
)


def outcome(log):
    """Each root's first copies in order, the records as compaction leaves them, and the rows as recovered."""
    told, first_copies = {}, {}
    for record in (*log.topics[TOPICS.changes], *log.topics[TOPICS.actions]):
        event = json.loads(record.value)
        if event["id"] not in first_copies:
            told.setdefault((record.topic, event["data"]["resource"]["uid"]), []).append(record.value)
        assert first_copies.setdefault(event["id"], record.value) == record.value, "a repeat differs"
    current = {record.key: record.value for record in log.topics[TOPICS.current]}
    log.committed = len(log.topics[TOPICS.facts])
    return told, {key: value for key, value in current.items() if value}, stored_rows(Worker(log, HASTY).partition)


def subsets(records, chance):
    masks = itertools.product((False, True), repeat=len(records))
    if len(records) > EVERY_SUBSET_UP_TO:
        masks = ([chance.random() < 0.5 for _ in records] for _ in range(2**EVERY_SUBSET_UP_TO))
    for mask in masks:
        # Outputs of one key share a partition, where Kafka keeps no record without those before it.
        lost = set()
        yield [
            record
            for record, kept in zip(records, mask, strict=True)
            if (kept and record[:2] not in lost) or lost.add(record[:2])
        ]


def work(log, chance, crash_at=None):
    """With batch boundaries of its own, and a commit that lags. Gives the write that a crash met, if one did."""
    try:
        Worker(log, HASTY, crash_at).drain(lambda: chance.randint(1, 5), lambda: chance.random() < 0.3)
    except Crash as crash:
        return crash.unsent
    return None


def check(seed):
    """Gives how many pairs of crashes were tried."""
    chance = random.Random(seed)
    facts, tried = story(chance), 0
    expected = outcome(Worker(facts.copy(), HASTY).drain().log)

    for crash_at in itertools.count():
        crashed = facts.copy()
        if (unsent := work(crashed, random.Random(seed), crash_at)) is None:
            break
        for survivors in subsets(unsent, chance):
            log = crashed.copy().extend(survivors)
            if again := work(log, chance, crash_at=chance.randrange(4)):
                log.extend(chance.choice(list(subsets(again, chance))))
            work(log, chance)
            assert outcome(log) == expected, f"seed {seed}, write {crash_at}"
            tried += 1
    assert outcome(crashed) == expected
    return tried


@pytest.mark.sampled(1)
@pytest.mark.parametrize("seed", SEEDS)
def test_every_subset_of_every_write_and_then_a_second_crash(seed):
    assert check(seed) > 0


@pytest.mark.sampled(10)
@pytest.mark.parametrize("seed", SEEDS)
def test_a_frozen_worker_that_wakes_and_a_lost_commit_change_nothing(seed):
    chance = random.Random(seed)
    log = story(chance)
    expected_told, _, expected_rows = outcome(Worker(log.copy(), HASTY).drain().log)

    stale = work(log, chance, crash_at=chance.randrange(6)) or []
    work(log, chance, crash_at=chance.randrange(12))
    log.extend(stale).committed = 0
    work(log, chance)

    told, _, rows = outcome(log)  # a stale record in `current` is for the repair to find
    assert (told, rows) == (expected_told, expected_rows)


def without_resumption(monkeypatch):
    monkeypatch.setattr(twin, "resumption", lambda *_: turn.Turn())


def with_the_writes_swapped(monkeypatch):
    decisions, consequences = commit.Committer._decisions, commit.Committer._consequences
    monkeypatch.setattr(commit.Committer, "_decisions", consequences)
    monkeypatch.setattr(commit.Committer, "_consequences", decisions)


def without_the_checkpoint(monkeypatch):
    build = partition.Partition.__init__

    def forgetful(self, evaluator, rows=()):
        build(self, evaluator, [row for row in rows if row.key != "checkpoint"])

    monkeypatch.setattr(partition.Partition, "__init__", forgetful)


@pytest.mark.slow
@pytest.mark.parametrize("sabotage", [without_resumption, with_the_writes_swapped, without_the_checkpoint])
def test_the_check_fails_without_each_rule(sabotage, monkeypatch):
    sabotage(monkeypatch)
    with pytest.raises(AssertionError):
        list(map(check, SEEDS))
