"""The rule that tells a replaced log from a later state of the same one."""

import pytest

from statusflow.kafka.topic_watch import LogStart


@pytest.mark.parametrize(
    ("earlier", "later", "is_the_same_log"),
    [
        ((5, 100, 9), (7, 150, 9), True),  # retention
        ((5, 100, 9), (2, 50, 9), True),  # a new leader that has compacted less
        ((9, 200, 9), (2, 50, 9), True),
        ((9, 200, 9), (9, 300, 12), True),
        ((5, 100, 9), (0, 300, 20), False),
        ((0, 100, 9), (0, 300, 20), False),
        ((0, 100, 9), (0, 300, 0), False),
        ((9, 200, 9), (0, 300, 0), False),
    ],
)
def test_what_tells_a_new_log(earlier, later, is_the_same_log):
    assert LogStart(*later).can_follow(LogStart(*earlier)) == is_the_same_log
