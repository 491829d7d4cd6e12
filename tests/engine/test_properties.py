"""Properties over the cases and recordings. HYPOTHESIS_PROFILE=long runs them at length."""

import copy
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from statusflow.engine.evaluate import last_run
from statusflow.engine.evaluate.assessment import Assessor
from statusflow.engine.partition import Partition
from statusflow.engine.state import formats
from statusflow.engine.state.multimap import MultiMap
from statusflow.model.messages import EVENT_MODELS, Record
from tests.support.cases import CASES, all_case_events, story_events, timed
from tests.support.objects import START, Replayed
from tests.support.stages import EVALUATOR, recovered, route, step, stored_rows

SAMPLES = [*story_events()[::5], *(case["events"][-1] for case in CASES)]


def cases(wanted=lambda case: True):
    """By number, which keeps Hypothesis from printing and hashing whole cases."""
    return st.sampled_from([n for n, case in enumerate(CASES) if wanted(case)]).map(CASES.__getitem__)


def is_versioned(case):
    return all("update_version" in event["object"] or "metadata" in event["object"] for event in case["events"])


@given(cases(is_versioned), st.randoms())
def test_repeating_events_changes_nothing(case, chance):
    events, repeated = timed(case), []
    for position, event in enumerate(events):
        repeated += [event, *chance.choices(events[: position + 1], k=chance.randrange(3))]

    once, again = Replayed(events), Replayed(repeated)
    assert (again.changes, again.actions, again.current) == (once.changes, once.actions, once.current)


def stepped(case, is_boundary):
    """As a worker would, with the rows stored and recovered at each boundary."""
    facts = [fact for n, event in enumerate(timed(case)) for _, fact in route(json.dumps(event).encode(), n)]
    partition, sent = Partition(EVALUATOR), []
    for offset, fact in enumerate(facts):
        sent += step(partition, fact, offset)
        if is_boundary():
            partition = recovered(partition)
    return sent, stored_rows(partition)


@given(cases(), st.randoms())
def test_a_recovery_changes_no_byte(case, chance):
    assert stepped(case, lambda: chance.random() < 0.5) == stepped(case, lambda: False)


@pytest.mark.slow
def test_the_shortcuts_for_a_pod_that_changes_nothing_change_no_byte(monkeypatch):
    events, taken = [*all_case_events(), *story_events()], set()

    def watch(holder, name):
        check = getattr(holder, name)
        monkeypatch.setattr(holder, name, lambda *args: check(*args) and not taken.add(name))

    watch(last_run, "is_unaffected"), watch(Assessor, "keeps_opinions"), watch(last_run.LastRun, "had")
    quick = Replayed(events)
    monkeypatch.setattr(last_run, "settled_run", lambda *_: None)
    thorough = Replayed(events)
    assert taken == {"is_unaffected", "keeps_opinions", "had"}
    assert (quick.changes, quick.actions, quick.current) == (thorough.changes, thorough.actions, thorough.current)


@given(st.lists(st.tuples(st.sampled_from("ab"), st.integers(0, 40), st.booleans()), min_size=60))
def test_an_index_keeps_its_rows_in_the_order_filed_however_many_a_key_has(steps):
    rows, index, expected = [object() for _ in range(41)], MultiMap(), {}
    for key, number, may_leave in [*(("a", number, False) for number in range(15)), *steps]:
        row, held = rows[number], expected.setdefault(key, {})
        if may_leave and row in held:
            index.unfile(key, row), held.pop(row)
        else:
            index.file(key, row), held.setdefault(row)
    assert {key: list(held) for key, held in index.items()} == {k: list(held) for k, held in expected.items() if held}


def has_no_history(case):
    """Kuscia holds verdicts and an LLM its status, and namesakes of the same second are told apart by order alone.

    A failure keeps the cause that it had when it came, even if that is cleared later.
    """
    objects = [event["object"] for event in case["events"]]
    if case["name"].startswith(("kuscia", "llm", "core-cleared-cause")):
        return False
    names = {(o["kind"], o["metadata"]["name"]) for o in objects}
    return len(names) == len({(o["kind"], o["metadata"]["uid"]) for o in objects})


@given(cases(has_no_history), st.randoms())
def test_interleaving_objects_does_not_change_the_final_record(case, chance):
    def finals(events):
        fields = ("status", "health", "reason", "message", "causes", "details")
        return {key: [record[field] for field in fields] for key, record in Replayed(events).current.items()}

    events, queues = timed(case), {}
    for event in events:
        queues.setdefault(event["object"]["metadata"]["uid"], []).append(event)
    turns = [uid for uid, queue in queues.items() for _ in queue]
    chance.shuffle(turns)

    assert finals([queues[uid].pop(0) for uid in turns]) == finals(events)


@given(st.binary(), st.integers(0, len(SAMPLES) - 1), st.integers(0, 9000), st.integers(0, 20))
def test_no_bytes_raise_out_of_route(noise, sample, at, dropped):
    whole = json.dumps(SAMPLES[sample]).encode()
    at %= len(whole)
    for value in (noise, whole[:at] + noise[:4] + whole[at + dropped :]):
        for _, fact in route(value):
            assert formats.decode_fact(fact).version.time <= START


ODD_VALUES = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats(allow_nan=False, allow_infinity=False)
    | st.text()
    | st.just(10**30),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["name", "type", "kind", "x"]), inner),
    max_leaves=4,
)


def places(node):
    for key, value in node.items() if isinstance(node, dict) else enumerate(node) if isinstance(node, list) else ():
        yield node, key
        yield from places(value)


@given(cases(), st.lists(st.tuples(st.integers(0, 10**6), ODD_VALUES), min_size=1, max_size=6))
def test_mutated_objects_are_rejected_or_give_valid_messages(case, mutations):
    events = copy.deepcopy(timed(case))
    everywhere = [place for event in events for place in places(event)]
    for position, value in mutations:
        node, key = everywhere[position % len(everywhere)]
        node[key] = value

    result = Replayed(events)

    stepped({"events": [{k: v for k, v in event.items() if k != "at"} for event in events]}, lambda: True)
    for change in result.changes:
        assert EVENT_MODELS[change["type"]].model_validate(change).data.reason != "ResolverError"
    for record in result.current.values():
        Record.model_validate(record)
