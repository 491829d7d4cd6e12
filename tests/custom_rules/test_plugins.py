"""Plugins are found by entry point, and nothing that one returns can stop a worker."""

import itertools
import json
import sys
import textwrap

import msgspec
import pytest

from statusflow import custom_rules, plugin
from statusflow.custom_rules.guard import guarded
from statusflow.engine.evaluate.evaluator import Evaluator
from statusflow.engine.partition import Partition
from statusflow.engine.policy import Policy
from statusflow.engine.route.intake import Intake, Rules
from statusflow.engine.route.router import Receipt
from statusflow.errors import UsageError
from statusflow.ingest.envelopes.decode import decode
from statusflow.kinds.registry import Registry
from statusflow.model.messages import Record
from statusflow.model.wire import encode_json
from statusflow.plugin import Cause, Health, Resolver, Verdict
from tests.custom_rules.support import HEALTHY, records, verdict, widget
from tests.support.objects import START, Replayed, deployment
from tests.support.stages import EVALUATOR, recovered, step

WELL = Verdict("Up", Health.HEALTHY, "Up")
SOURCE = """
    from statusflow.plugin import *
    RESOLVER = Resolver("mine", str, lambda event: "", lambda facts, context: Verdict("Up", Health.HEALTHY, "Up"))
    PLUGIN = Plugin([("example.com", "Widget")], RESOLVER)
"""
_numbers = itertools.count()


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Lays out a distribution as an installer would."""
    monkeypatch.syspath_prepend(tmp_path)

    def install(source, *entries):
        name = f"made_up_{next(_numbers)}"
        (tmp_path / f"{name}.py").write_text(textwrap.dedent(source).lstrip())
        (info := tmp_path / f"{name}-1.0.dist-info").mkdir()
        (info / "METADATA").write_text(f"Name: {name}\nVersion: 1.0\n")
        lines = (f"{entry.lower()} = {name}:{entry}\n" for entry in entries or ["PLUGIN"])
        (info / "entry_points.txt").write_text("[statusflow.plugins]\n" + "".join(lines))
        return tmp_path / f"{name}.py"

    return install


def rules_with(read=lambda _: 0, resolve=lambda *_: WELL, facts=int, memory=int):
    return Rules(Registry({("example.com", "Widget"): guarded(Resolver("p", facts, read, resolve, memory))}))


def stored(*rule_sets):
    """The record after an event under each of these, with the row stored and read back as a worker does."""
    partition = Partition(EVALUATOR)
    for offset, loaded in enumerate(rule_sets):
        (item,) = decode(json.dumps(widget()).encode())
        ((_, fact),) = Intake(Policy(), loaded).take(item, Receipt("default", START))
        partition.evaluator = Evaluator(Policy(), loaded.registry)
        step(partition, fact, offset)
        partition = recovered(partition)
    (status,) = partition.statuses.values()
    return Record.model_validate_json(encode_json(status.record))


def nested(levels):
    return {"a": nested(levels - 1)} if levels else {}


def returning(*fields, **more):
    return {"resolve": lambda *_: Verdict(*(fields or ("Up", Health.HEALTHY, "Up")), **more)}


def leaving(**values):
    def resolve(_, context):
        for name, value in values.items():
            setattr(context, name, value)
        return WELL

    return {"resolve": resolve}


FAULTS = {
    "read raises": ({"read": lambda event: int("hunter2")}, "ValueError at test_plugins.py:"),
    "read raises as bad input would": ({"read": lambda event: b"\xff".decode()}, "UnicodeDecodeError at"),
    "read exits": ({"read": lambda event: sys.exit("hunter2")}, "SystemExit at"),
    "facts of another type": ({"read": lambda event: "hunter2"}, "facts cannot be stored"),
    "facts unencodable": ({"read": lambda event: object()}, "facts cannot be stored"),
    "facts too big": ({"read": lambda event: bytes(2**20), "facts": bytes}, "more than 64 KiB"),
    "resolve raises": ({"resolve": lambda *_: {}["hunter2"]}, "KeyError at test_plugins.py:"),
    "no verdict": ({"resolve": lambda *_: None}, "returned no Verdict"),
    "status": (returning(None, Health.HEALTHY, ""), "`status` has the wrong type"),
    "empty status": (returning("", Health.HEALTHY, ""), "needs a status"),
    "health": (returning("Up", "hunter2", ""), "`health` has the wrong type"),
    "Deleted": (returning("Up", Health.DELETED, ""), "other than Deleted"),
    "half a character": (returning(message="\ud800"), "cannot be encoded"),
    "details an object": (returning(details={"a": object()}), "cannot be encoded"),
    "details a list": (returning(details=[1]), "`details` has the wrong type"),
    "details with a huge number": (returning(details={"a": 2**70}), "cannot be encoded"),
    "details too big": (returning(details={"a": "x" * 2**20}), "details exceed"),
    "details too deep": (returning(details=nested(300)), "details exceed"),
    "causes": (returning(causes=("hunter2",)), "`causes` has the wrong type"),
    "a cause's field": (returning(causes=(Cause("Pod", 1, "", ""),)), "`causes` has the wrong type"),
    "memory of another type": (leaving(memory="hunter2"), "memory cannot be stored"),
    "memory undeclared": (leaving(memory=1) | {"memory": None}, "memory cannot be stored"),
    "memory too big": (leaving(memory=bytes(2**20)) | {"memory": bytes}, "more than 64 KiB"),
    "wake_at no number": (leaving(wake_at="soon"), "`wake_at` must be"),
    "wake_at NaN": (leaving(wake_at=float("nan")), "`wake_at` must be"),
    "wake_at beyond the calendar": (leaving(wake_at=1e18), "`wake_at` must be"),
}


@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_gives_a_resolver_error_that_can_be_stored(name):
    parts, message = FAULTS[name]
    record = stored(rules_with(**parts))
    assert (record.health, record.reason) == ("Unknown", "ResolverError")
    assert message in record.message
    assert "hunter2" not in record.message


def test_a_verdict_is_normalised_so_that_it_equals_itself_once_stored():
    causes = [Cause("Pod", "p", "Bad", "x" * 10_000)] * 50
    details = {"tuple": (1, 2), "nan": float("nan"), "keys": {1: b"a"}}
    loaded = rules_with(**returning("Down", "Degraded", "Down", details=details, causes=causes))
    record = stored(loaded, loaded)
    assert record.details == {"tuple": [1, 2], "nan": None, "keys": {"1": "YQ=="}}
    assert [len(cause.message) for cause in record.causes] == [4096] * 10
    assert record.version == 1


def test_milestones_and_actions_stay_with_the_built_in_resolvers():
    assert stored(rules_with(**leaving(milestones=[{"a": object()}], intents=[None]))).sequence == 1


def test_memory_of_an_earlier_version_is_forgotten():
    later = rules_with(resolve=lambda _, context: Verdict("Up", Health.HEALTHY, repr(context.memory)), memory=str)
    assert stored(rules_with(**leaving(memory=1)), later).reason == "None"


def test_facts_as_the_first_release_stored_them_are_read():
    (resolver,) = rules_with(
        resolve=lambda facts, _: Verdict("Up", Health.HEALTHY, str(facts))
    ).registry.plugins.values()
    facts = msgspec.msgpack.decode(bytes.fromhex("92c40107c0"), type=resolver.facts)
    assert (resolver.name, resolver.resolve(facts, plugin.Context([], [], START, False, None)).reason) == (
        "plugin:p",
        "7",
    )


def test_a_timer_fires_but_cannot_spin():
    def resolve(_, context):
        context.memory = (context.memory or 0) + context.ticked
        context.wake_at = context.now + 1e-6
        return Verdict("Up", Health.HEALTHY, "Up", details={"ticks": context.memory})

    replayed = Replayed([widget(at=0), deployment(at=10)], rules=rules_with(resolve=resolve))
    assert 10 <= next(iter(replayed.current.values()))["details"]["ticks"] <= 12


@pytest.mark.process
def test_a_plugin_is_found_by_its_entry_point_and_a_rule_file_wins_over_it(install, folder):
    file = install(SOURCE)
    loaded = custom_rules.load([])
    assert loaded.covers(("example.com", "Widget"))
    assert not loaded.blocks
    assert verdict(records([widget()], loaded)["w"]) == ("Up", "Healthy", "Up", "")
    assert folder.lua(HEALTHY).record()["status"] == "Healthy"

    file.write_text(file.read_text() + "# changed\n")
    assert custom_rules.load([]).registry.fingerprint not in ("", loaded.registry.fingerprint)


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("import os\nimport not_installed", r"\.py:2: plugin plugin cannot be loaded: ModuleNotFoundError"),
        ("\nx = 1\nx x", r"\.py:2: plugin plugin cannot be loaded: SyntaxError"),
        ("PLUGIN = 1", "must be a statusflow.plugin.Plugin"),
        (SOURCE.replace('[("example.com", "Widget")]', '("example.com", "Widget")'), "write each kind as"),
        (SOURCE.replace('"example.com"', '"example.com/v1"'), "without a version"),
        (SOURCE.replace('"example.com", "Widget"', '"", "Secret"'), "Secret cannot have a rule"),
        (SOURCE.replace('"mine", str', '"mine", dict[str, int] | dict[str, str]'), "plugin plugin .*: Type unions"),
    ],
)
def test_a_broken_plugin_is_refused(install, source, expected):
    install(source)
    with pytest.raises(UsageError, match=expected):
        custom_rules.load([])


def test_two_plugins_cannot_share_a_kind_or_a_name(install):
    install(SOURCE + '    SAME = PLUGIN\n    TWIN = Plugin([("a.io", "A")], RESOLVER)', "PLUGIN", "SAME", "TWIN")
    same, twin = map(str, custom_rules.find([]).mistakes)
    assert "example.com/Widget already belongs to plugin plugin" in same
    assert "the same name" in twin


def test_the_public_names():
    assert " ".join(plugin.__all__) == "Cause Condition Context Fields Health Plugin Reader Resolver Verdict WatchEvent"
    assert all(hasattr(plugin, name) for name in plugin.__all__)
