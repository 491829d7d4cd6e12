"""Checks that the engine's shortcuts change no answer, which holds if each rule declares all that it looks at."""

from unittest.mock import patch

from statusflow.diagnosis.registry import RULES
from statusflow.diagnosis.runner import plan, run_rules
from statusflow.engine.evaluate import assessment, last_run
from statusflow.kinds.children.pod_facts import PodFacts
from tests.support.objects import Replayed


def _run_every_rule(context, *_):
    return run_rules(context, plan(frozenset(rule.name for rule in RULES)), (), None)


def replayed_both_ways(events, rules, policy=None):
    """Replays as usual, and again with every rule run at every event, as after a recovery. Both must be equal."""
    usual = Replayed(events, policy, rules)
    with (
        patch.object(assessment, "run_rules", _run_every_rule),
        patch.object(PodFacts, "is_ordinary", False),
        patch.object(last_run, "settled_run", lambda *_: None),
    ):
        thorough = Replayed(events, policy, rules)
    assert (thorough.changes, thorough.current) == (usual.changes, usual.current)
    return usual
