"""Sharing saves memory, and changes no value."""

import pytest

from statusflow.engine.state.interning import shared_details


def test_equal_details_are_one_object():
    assert shared_details({"replicas": {"ready": 3}}) is shared_details({"replicas": {"ready": 3}})


@pytest.mark.parametrize("details", [{"n": 1}, {"n": 1.0}, {"n": True}, {"n": (1,)}, {"n": {1: 2}}, {"n": "x" * 600}])
def test_details_keep_their_values_and_types(details):
    for twin in ({"n": 1}, {"n": [1]}, {"n": {"1": 2}}):
        shared_details(twin)
    assert repr(shared_details(details)) == repr(details)
