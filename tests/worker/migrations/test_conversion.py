"""Tables that release 0.1 left at any point of any case, converted with no broker."""

import json

import pytest

from statusflow.engine.evaluate.evaluation import SETTLE_SECONDS
from statusflow.engine.partition import Partition
from statusflow.engine.state import formats
from statusflow.engine.state.facts import Tick
from statusflow.model.wire import encode_json
from tests.support.cases import CASES, timed
from tests.support.objects import START, deployment, event, owned_by, pod
from tests.support.release import across_releases
from tests.support.stages import EVALUATOR, route, step
from tests.worker.migrations.support import converted, run_on_release

pytestmark = pytest.mark.process

# Release 0.1 missed an outage in these, raised a false alarm, took a failed Pod's deletion for a recovery, forgot
# a container's last exit, or left what happened in a root's first minute out of its flapping count.
CORRECTED = {
    *("core-restart-after-a-long-run-is-no-loop", "core-unready-long-after-restarts-is-no-loop"),
    "empty-transition-status-is-degraded-in-name-only",
    *("kf-failed-pod-deleted-before-job", "kf-oom-outlives-its-pod"),
    *("kf-replaced-pod-is-not-blamed", "kf-restart-and-recover"),
    *("llm-pod-crash-after-serving", "core-crash-loop-stays-degraded-through-its-cycle"),
    "core-short-blips-are-all-reported",
}
# In these a status comes back within a few seconds. Release 0.1 announced that at once, where today's code waits.
FLIPPING = {"kf-pytorch-full-lifecycle", "kf-warning-clears-to-starting", "kf-trainjob-lifecycle"}


@pytest.fixture
def released(releases):
    return releases["0.1"]


def left_by(released, stories):
    return run_on_release(released, "released_table", ([events, START] for events in stories))


def spaced(case):
    """Tells a flipping case slowly enough for each status to settle. Each event, even a repeat, takes a second."""
    if case["name"] not in FLIPPING:
        return timed(case)
    repeated = [one for one in case["events"] for _ in range(SETTLE_SECONDS)]
    return timed(case | {"events": [one | {"at": second} for second, one in enumerate(repeated)]})


def carry_on(partition, events, first=0):
    facts = [fact for n, one in enumerate(events[first:], first) for _, fact in route(json.dumps(one).encode(), n)]
    return [message.value for offset, fact in enumerate(facts) for message in step(partition, fact, offset)]


def comparable(data):
    """Release 0.1 called more changes initial, and did not quote a termination message."""
    causes = [cause | {"message": cause["message"].partition(":")[0]} for cause in data.get("causes", ())]
    return across_releases(data | {"initial": None, "causes": causes})


def by_root(messages):
    """First copies, in order. Actions have none."""
    found = {}
    for message in map(json.loads, dict.fromkeys(m if isinstance(m, bytes) else m.encode() for m in messages)):
        is_change = "sequence" in message["data"]
        key = message["data"]["resource"]["uid"] if is_change else message["id"]
        found.setdefault(key, []).append(message | {"data": comparable(message["data"])})
    return found


def records(partition):
    return {key: comparable(json.loads(encode_json(status.record))) for key, status in partition.statuses.items()}


def test_every_case_ends_as_if_it_had_never_been_upgraded(released):
    cuts = [(case, cut) for case in CASES if case["name"] not in CORRECTED for cut in range(1, len(spaced(case)) + 1)]
    tables = left_by(released, [spaced(case)[:cut] for case, cut in cuts])

    in_flight = 0
    for (case, cut), table in zip(cuts, tables, strict=True):
        events, uninterrupted = spaced(case), Partition(EVALUATOR)
        expected = by_root(carry_on(uninterrupted, events))

        sent, partition = converted(table["rows"], table["facts"])
        in_flight += by_root([*table["sent"], *sent]) != by_root(table["sent"])
        # The commit on the input lagged, so its last events are routed again.
        later = carry_on(partition, events, first=max(0, cut - 2))

        assert by_root([*table["sent"], *sent, *later]) == expected, (case["name"], cut)
        assert records(partition) == records(uninterrupted), (case["name"], cut)
    assert in_flight > 100


def healths_after_a_tick(partition):
    step(partition, formats.encode_fact(Tick(START + 100)), 1000)
    return {status.record.resource.name: status.record.health for status in partition.statuses.values()}


@pytest.mark.parametrize(
    "events",
    [
        [deployment(), pod(waiting="CrashLoopBackOff"), pod(of=None), pod(of=None, type="DELETED")],
        [pod(of=None), deployment(), pod(), pod(type="DELETED")],
    ],
    ids=["released", "adopted"],
)
def test_a_root_that_the_release_left_wrong_for_ever_is_put_right(released, events):
    for table in left_by(released, [events] * 10):
        _, partition = converted(table["rows"], table["facts"])
        assert healths_after_a_tick(partition) == {"web": "Healthy", "web-1": "Deleted"}


def test_an_event_that_had_reached_only_one_of_its_roots_reaches_the_other(released):
    of_both = {
        "of": None,
        "ownerReferences": owned_by("batch/v1", "Job", "train"),
        "labels": {"jobset.sigs.k8s.io/jobset-name": "sft"},
    }
    roots = [event("batch/v1", "Job", "train"), event("trainer.kubeflow.org/v1", "TrainJob", "sft")]
    events = [*roots, pod(waiting="ErrImagePull", **of_both), pod(type="DELETED", **of_both)]
    tables = [table for table in left_by(released, [events] * 40) if len(table["sent"]) == 5]
    assert tables, "one of the two rows must have stopped before the deletion"

    for table in tables:
        _, partition = converted(table["rows"], table["facts"][:-2], input_offsets={0: 3})
        carry_on(partition, events, first=3)
        assert healths_after_a_tick(partition) == {"train": "Progressing", "sft": "Progressing"}
