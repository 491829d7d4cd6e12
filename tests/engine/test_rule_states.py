"""What the rules have stored outlasts a corrected clock, and another release."""

import msgspec

from statusflow.kinds.children.facts import ChildFacts
from tests.diagnosis.story import at, cases, replicas
from tests.support.objects import Clocked
from tests.support.stages import recovered

YEAR = 365 * 86400


def send(engine, story, seconds):
    """The healths that the story's new events give. A live engine dates them itself."""
    events, story.events = story.events, []
    changes = engine.at(seconds, *({name: one[name] for name in ("type", "object")} for one in events))
    return [(one["health"], one["updated"]) for one in changes]


def test_a_state_is_kept_through_a_rewind_and_its_times_are_set_back(story):
    engine, (web, _, (pod,)) = Clocked(), story.service("StatefulSet")
    send(engine, story, 0)
    pod.pending("ErrImagePull"), web.set(**replicas(1, 0)), send(engine, story, YEAR)
    pod.delete(), story.pod("next", web).pending(), send(engine, story, YEAR + 1)

    def first_cause(seconds):
        send(engine, story, seconds)
        (record,) = engine.current.values()
        return record.health, record.causes[0].reason

    assert [first_cause(seconds) for seconds in (10, 609, 620)] == [
        *[("Degraded", "ErrImagePull")] * 2,
        ("Degraded", "NotReady"),
    ]


UNKNOWN = {"not_invented_yet": 1.0}


def with_unknown_name(stored):
    return stored | {"not invented yet": msgspec.msgpack.encode(UNKNOWN)}


def with_unknown_field(stored):
    return {name: msgspec.msgpack.encode(msgspec.msgpack.decode(one) | UNKNOWN) for name, one in stored.items()}


ADDITIONS = cases("add", {"a name": with_unknown_name, "a field": with_unknown_field})


@ADDITIONS
def test_what_is_unknown_in_a_state_is_ignored(story, add):
    engine, (web, _, (pod,)) = Clocked(), story.service("StatefulSet")
    send(engine, story, 0)
    pod.ready(False), web.set(**replicas(1, 0)), send(engine, story, 10)
    (status,) = engine.partition.statuses.values()
    assert status.rule_states
    status.rule_states = add(status.rule_states)
    engine.partition = recovered(engine.partition)
    assert send(engine, story, 100) == [("Degraded", at(70))]


@ADDITIONS
def test_what_is_unknown_in_a_part_is_ignored(story, add):
    engine, job = Clocked(), story.job()
    story.add("PersistentVolumeClaim", "data", spec={"storageClassName": "fast"}, status={"phase": "Pending"})
    send(engine, story, 0)
    changed = [facts for row in engine.partition.objects for facts in facts_in(row.fact) if facts.parts]
    assert changed
    for facts in changed:
        facts.parts = add(facts.parts)
    engine.partition = recovered(engine.partition)

    volumes = {"volumes": [{"persistentVolumeClaim": {"claimName": "data"}}]}
    story.pod("p", job, spec=volumes).unschedulable("unbound PersistentVolumeClaims"), send(engine, story, 10)
    record = next(one for one in engine.current.values() if one.resource.kind == "Job")
    assert record.causes[0].subject.storage_class == "fast"


def facts_in(value):
    if isinstance(value, ChildFacts):
        yield value
    elif isinstance(value, msgspec.Struct | list | tuple):
        for item in msgspec.structs.astuple(value) if isinstance(value, msgspec.Struct) else value:
            yield from facts_in(item)
