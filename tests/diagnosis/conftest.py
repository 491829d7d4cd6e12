from unittest.mock import patch

import pytest

from statusflow.engine.local import LocalEngine
from tests.diagnosis.story import RULES, Story
from tests.support.objects import Replayed
from tests.support.stages import recovered

_RECOVERIES = 20


@pytest.fixture
def story():
    return Story()


@pytest.fixture
def recoveries(story):
    """When the test is over, its story must give the same answers from a Partition that is rebuilt again and again."""
    yield
    usual, receive, count = Replayed(story.events, rules=RULES), LocalEngine.receive, 0

    def receive_and_recover(engine, items):
        nonlocal count
        published, count = receive(engine, items), count + 1
        if count % (1 + len(story.events) // _RECOVERIES) == 0:
            engine.partition = recovered(engine.partition)
        return published

    with patch.object(LocalEngine, "receive", receive_and_recover):
        again = Replayed(story.events, rules=RULES)
    assert (again.changes, again.current) == (usual.changes, usual.current)
