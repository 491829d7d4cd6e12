"""The merge of the input partitions by time."""

import json
import random

import pytest
from aiokafka import ConsumerRecord, TopicPartition

from statusflow.kafka.batches import PartitionBatch
from statusflow.model.times import format_time
from statusflow.worker import merging
from statusflow.worker.error_budget import ErrorBudget
from statusflow.worker.inputs import InputReader
from statusflow.worker.merging import InputMerge
from tests.support.objects import START, pod
from tests.support.stages import EVALUATOR, INTAKE

NOW = START + 10_000
READER = InputReader(INTAKE, EVALUATOR.registry, ErrorBudget(0))
PARTITIONS = A, B, C = [TopicPartition("events", number) for number in range(3)]


class Fetches:
    def __init__(self, partitions=(A, B)):
        self.merge, self.ends = InputMerge(partitions, turn_interval=0.2), dict.fromkeys(partitions, 0)

    def add(self, where, *seconds, drained_at=0, received=None, cluster="default", size=100, key=None):
        """A second that is None stands for a record that is no event."""
        records = []
        for offset, second in enumerate(seconds, self.ends[where]):
            value = json.dumps(second and pod() | {"time": format_time(START + second), "cluster": cluster}).encode()
            stamp = 1000 * (received or START + (second or 9000))
            records.append(ConsumerRecord(*where, offset, stamp, 1, key, value, None, 0, size, ()))
        self.ends[where] += len(records)
        batch = PartitionBatch(where, records, self.ends[where], drained_at)
        self.merge.add(batch, READER.read(records, 0, "default", NOW), NOW)
        return self

    def take(self, now=NOW):
        return [found.time - START if found.time else None for found in self.merge.take(now)]


@pytest.mark.sampled(10)
@pytest.mark.parametrize("seed", range(30))
def test_fetches_of_any_size_and_order_come_out_in_order_and_little_is_held(seed):
    chance, fetches, taken = random.Random(seed), Fetches(PARTITIONS), []
    unread = {where: [] for where in PARTITIONS}
    for second in range(1, 200):
        unread[chance.choices(PARTITIONS, [10, 3, 1])[0]].append(second)

    while len(taken) < 199:
        where = chance.choice([where for where in PARTITIONS if where not in fetches.merge.full])
        count = chance.randrange(5)
        some, unread[where] = unread[where][:count], unread[where][count:]
        taken += fetches.add(where, *some, drained_at=0 if unread[where] else NOW, size=merging.HELD_BYTES // 4).take()
        assert sum(fetches.ends.values()) - len(taken) <= 3 * 7
        assert sum(fetches.merge.positions.values()) == len(taken)

    assert taken == list(range(1, 200))


def test_nothing_passes_a_partition_that_has_not_answered_or_whose_answer_is_old():
    fetches = Fetches().add(A, 1, 2, drained_at=NOW)
    assert (fetches.take(), fetches.merge.complete_until) == ([], 0)
    assert fetches.add(B, drained_at=NOW - 30).take() == []
    assert (fetches.add(B, drained_at=NOW - 1).take(), fetches.merge.complete_until) == ([1, 2], NOW - 1)


def test_in_a_backlog_input_is_complete_only_as_far_as_every_partition_has_been_taken():
    fetches = Fetches().add(A, 1, 5, 9).add(B, 2, 6)
    assert (fetches.take(), fetches.merge.complete_until - START) == ([1, 2, 5, 6], 5)


def test_a_clusters_own_order_in_a_partition_is_kept_whatever_its_times():
    assert Fetches().add(A, 5, 1, 7, drained_at=NOW).add(B, 3, 6, drained_at=NOW).take() == [3, 5, 1, 6, 7]


def test_neither_another_cluster_nor_a_bad_record_holds_up_what_follows_it():
    fetches = Fetches().add(A, 900, cluster="other").add(A, None, 1, 3, drained_at=NOW).add(B, 2, 4)
    assert (fetches.take(), fetches.merge.positions) == ([None, 1, 2, 3, 4], {A: 0, B: 2})


def test_a_sender_that_empties_its_own_backlog_is_given_time_to_reach_every_partition():
    fetches = Fetches().add(A, 1, 3, drained_at=NOW, received=NOW).add(B, drained_at=NOW)
    assert fetches.take() == []
    assert fetches.add(B, 2, drained_at=NOW + 1, received=NOW).take(NOW + 1) == [1, 2, 3]


def test_each_cluster_waits_for_its_own_records_in_a_partition_that_has_more():
    fetches = Fetches().add(A, 400, cluster="y").add(A, 1000, cluster="x").add(B, 900, cluster="y")
    assert fetches.add(B, 1500, cluster="x").take() == [400, 1000]


def test_a_late_cluster_holds_up_no_other():
    fetches = Fetches().add(A, 1, cluster="slow", drained_at=NOW, received=NOW).add(B, 9999, drained_at=NOW)
    assert fetches.take() == [9999]


def test_a_cluster_that_is_keyed_by_its_name_waits_only_for_partitions_that_hold_it():
    fetches = Fetches().add(A, 1, cluster="old").add(B, 500, key=b"default", drained_at=NOW, received=NOW)
    assert fetches.take() == [1, 500]
    assert fetches.add(A, 600).add(B, 700, key=b"default", drained_at=NOW).take() == [600]


def test_a_full_partition_is_never_left_without_a_fetch_that_would_empty_it():
    alone = Fetches([A]).add(A, 1, 2, drained_at=NOW, received=NOW, size=merging.HELD_BYTES)
    assert (alone.merge.full, alone.take()) == (set(), [1, 2])


def test_a_partition_that_keeps_others_waiting_is_named():
    fetches = Fetches().add(A, 1, drained_at=NOW).add(B, drained_at=NOW - 5)
    assert (fetches.take(), fetches.merge.silent(NOW + 5), fetches.merge.silent(NOW + 20)) == ([], [], [B])


def test_what_has_just_happened_is_not_held():
    assert Fetches().add(A, NOW - START, drained_at=NOW).add(B, drained_at=NOW).take() == [NOW - START]


def test_another_clusters_times_do_not_vouch_for_a_late_one():
    fetches = Fetches().add(A, 5, received=START + 9500, cluster="late", drained_at=NOW).add(B, 9400, cluster="other")
    assert 5 not in fetches.take()
    fetches.add(B, 3, received=START + 9500, cluster="late", drained_at=NOW)
    assert [second for second in fetches.take() if second < 10] == [3, 5]


def test_a_partition_that_has_passed_a_late_clusters_arrival_does_not_hold_it_up():
    fetches = Fetches().add(A, 5, received=START + 9500, cluster="late", drained_at=NOW).add(B, 9600, cluster="other")
    assert 5 in fetches.take()
