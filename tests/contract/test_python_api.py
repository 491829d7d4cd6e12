import asyncio
import inspect
import json
import re
from contextlib import aclosing

import pytest

import statusflow
from tests.records.support import crashed, edited, record
from tests.support.objects import Replayed, deployment, pod
from tests.support.programs import ROOT


def test_the_public_names():
    """Each is a promise. Add to this list; never take from it."""
    assert set(statusflow.__all__) == {
        *("replay", "subscribe", "Health", "StatusflowError", "__version__", "Record", "Cause"),
        *("Event", "StatusChanged", "RolloutMilestone", "StatusStuck", "StatusFlapping"),
        *("SpecChanged", "ContainerFailed", "wait", "WaitFailed"),
    }
    assert all(getattr(statusflow, name) for name in statusflow.__all__)


def test_the_manual_has_every_public_name_and_each_functions_true_signature():
    manual = (ROOT / "docs/reference/python.md").read_text()
    assert [name for name in statusflow.__all__ if f"`{name}`" not in manual] == []

    shown = {}
    for stub in re.findall(r"^(?:async )?def .*?\): \.\.\.$", manual, re.DOTALL | re.MULTILINE):
        exec(stub, {}, shown)
    assert shown.keys() == {name for name in statusflow.__all__ if inspect.isfunction(getattr(statusflow, name))}

    def parameters(function):
        """The manual writes `...` for a default that is a function, and describes it in words."""
        return [
            (one.name, one.kind, ... if inspect.isroutine(one.default) else one.default)
            for one in inspect.signature(function).parameters.values()
        ]

    for name, stub in shown.items():
        assert parameters(stub) == parameters(getattr(statusflow, name)), name


def test_replay_yields_typed_events_and_a_bad_one_stops_nothing():
    rejected = []
    events = [
        deployment(),
        "junk",
        "\n",
        {"type": "ADDED", "object": object()},
        json.dumps(pod(waiting="ErrImagePull")),
    ]

    first, second = statusflow.replay(events, cluster="eu", on_reject=lambda position, _: rejected.append(position))

    assert rejected == [2, 4]
    assert isinstance(second, statusflow.StatusChanged)
    assert (first.data.resource.cluster, first.data.since.year) == ("eu", 2026)
    assert (second.data.health, second.data.causes[0].name) == (statusflow.Health.DEGRADED, "web-1")


def test_replay_refuses_a_path_and_an_unknown_setting():
    with pytest.raises(TypeError, match="iterable of events"):
        statusflow.replay("events.jsonl")
    with pytest.raises(statusflow.StatusflowError, match="no such setting"):
        statusflow.replay([], clustre="eu")


def test_subscribe_gives_an_edit_and_a_crash_their_types(pipeline):
    pipeline.create("changes")
    pipeline.produce([edited(record(sequence=1)), crashed(record(sequence=2))], "changes")

    async def take():
        changes = statusflow.subscribe(pipeline.bootstrap_servers, from_start=True, prefix=pipeline.prefix)
        async with aclosing(changes) as events:
            return await anext(events), await anext(events)

    edit, crash = asyncio.run(take())
    assert (type(edit), edit.data.changes[0].new) == (statusflow.SpecChanged, "server:2")
    assert (type(crash), crash.data.cause.exit_code) == (statusflow.ContainerFailed, 137)


def test_subscribe_drops_repeats_and_resumes_by_group(pipeline):
    changes = Replayed([deployment(available=n % 2) for n in range(6)]).changes
    changes[2] |= {"type": "io.statusflow.from.a.later.release"}
    changes[3]["data"] |= {"a_later_field": 1}
    pipeline.create("changes")

    async def take(count, group):
        options = {"group": group, "from_start": True, "prefix": pipeline.prefix}
        async with aclosing(statusflow.subscribe(pipeline.bootstrap_servers, **options)) as events:
            return [(await anext(events)).data.sequence for _ in range(count)]

    pipeline.produce([changes[n] for n in (0, 1, 0, 1, 2, 3)], "changes")
    assert asyncio.run(take(3, "billing")) == [1, 2, 4]

    pipeline.produce([changes[n] for n in (1, 4, 5)], "changes")
    assert asyncio.run(take(3, "billing")) == [4, 5, 6], (
        "the event in hand comes again; a repeat of an older one does not"
    )
    assert asyncio.run(take(5, None)) == [1, 2, 4, 5, 6]
