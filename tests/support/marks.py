"""A pytest plugin that chooses the tests of `--quick`, and fails a test that lacks a mark that it needs.

`pyproject.toml` describes the marks. A test gets `server` from the shared fixtures that it uses. The other marks are
written on the test.
"""

import subprocess
from collections import defaultdict
from unittest.mock import patch

import pytest

LEFT_OUT_OF_QUICK = ("server", "process", "slow")
SERVER_FIXTURES = {"start_kafka", "plane", "postgresql", "prometheus", "alertmanager", "browser"}

_REFUSALS = pytest.StashKey[list[str]]()


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help="leave out the tests that are marked server, process or slow")


def pytest_itemcollected(item):
    if SERVER_FIXTURES.intersection(item.fixturenames):
        item.add_marker("server")


def pytest_collection_modifyitems(config, items):
    if config.getoption("quick"):
        chosen = set(_sample(filter(_is_quick, items)))
        config.hook.pytest_deselected(items=[item for item in items if item not in chosen])
        items[:] = [item for item in items if item in chosen]


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol(item):
    """Keeps an unmarked test and its fixtures from starting programs. asyncio starts them through `Popen` too."""
    if not _is_quick(item):
        return (yield)
    refusals = item.stash[_REFUSALS] = []

    def refuse(popen, args, *_, **__):
        refusals.append(
            f"This test starts {args}, so it does not belong in the quick run. "
            "Mark it with pytest.mark.server if it needs a server, and otherwise with pytest.mark.process."
        )
        pytest.fail(refusals[-1])

    with patch.object(subprocess.Popen, "__init__", refuse):
        return (yield)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    """Also fails a test that has swallowed the refusal, or that uses a server which an earlier test started."""
    result = yield
    if _is_quick(item):
        if refusals := item.stash[_REFUSALS]:
            pytest.fail(refusals[0])
        if servers := SERVER_FIXTURES.intersection(item._request.fixturenames):
            pytest.fail(f"This test asks for the fixture {min(servers)}. Mark it with pytest.mark.server.")
    return result


def _is_quick(item):
    return not any(map(item.get_closest_marker, LEFT_OUT_OF_QUICK))


def _sample(items):
    """Yields evenly spaced cases of each test that is marked `sampled`, and all cases of the others."""
    by_test = defaultdict(list)
    for item in items:
        by_test[item.parent, item.originalname].append(item)
    for cases in by_test.values():
        mark = cases[0].get_closest_marker("sampled")
        count = min(mark.args[0], len(cases)) if mark else len(cases)
        yield from (cases[number * len(cases) // count] for number in range(count))
