"""The order of the rules, and what becomes of one that raises an exception."""

import pytest

from statusflow.diagnosis import registry
from statusflow.diagnosis.rule import Input, Rule
from statusflow.diagnosis.rules import crash_loops, outages
from tests.diagnosis.story import Story


@pytest.fixture
def errors_in_rules_are_raised():
    """Here they are not."""


def test_a_rule_runs_after_one_that_needs_the_health_if_it_says_so():
    late = Rule("late", after=[outages.RULE])
    ordered = registry._in_order([late, *registry.RULES])
    assert ordered.index(late) > ordered.index(outages.RULE)


def test_a_rule_that_watches_the_health_is_refused():
    with pytest.raises(ValueError, match="cannot watch it"):
        Rule("early", watches=[Input.HEALTH])


@pytest.mark.parametrize("is_down", [False, True], ids=["in evaluate", "in a join"])
def test_an_exception_costs_only_that_rules_opinion(monkeypatch, is_down):
    story = Story()
    web, maker, (pod,) = story.service()
    pod.crash_after(5, 5)
    if is_down:
        pod.restart(ready=False)
    story.pod("other", maker).pending("ErrImagePull")
    monkeypatch.setattr(crash_loops, "as_loop", lambda _: 1 / 0)

    record = story.record(web)
    assert (record["health"], record["causes"][0]["reason"]) == ("Degraded", "ErrImagePull")
    messages = [cause["message"] for cause in record["causes"] if cause["code"] == "RuleError"]
    assert messages == ["ZeroDivisionError: division by zero"]
