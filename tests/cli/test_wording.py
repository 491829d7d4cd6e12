"""People read the health first, and the system's own word only where it adds something."""

import pytest

from statusflow.cli.render import what_happened
from statusflow.model.event_types import CHANGED


@pytest.mark.parametrize(
    ("before", "after", "text"),
    [
        (None, "Unknown Healthy", "Unknown"),
        (None, "Degraded Warning", "Degraded (Warning)"),
        ("Healthy Healthy", "Degraded Healthy", "Healthy -> Degraded"),
        ("Progressing Progressing", "Failed Degraded", "Progressing -> Failed"),
        ("Healthy running", "Degraded start_fail", "Healthy -> Degraded (start_fail)"),
        ("Healthy running", "Unknown unknown", "Healthy -> Unknown"),
        ("Progressing Created", "Progressing Running", "Progressing (Created -> Running)"),
        ("Degraded Progressing", "Degraded Degraded", "still Degraded"),
    ],
)
def test_a_change(before, after, text):
    def state(words):
        return words and dict(zip(("health", "status"), words.split(), strict=True))

    assert what_happened({"type": CHANGED, "data": {**state(after), "previous": state(before)}}) == text
