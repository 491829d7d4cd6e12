"""The plugin in `marks.py`, on a small suite of its own."""

import re
import subprocess
import sys

import pytest

from tests.support.programs import ROOT, environment

pytestmark = pytest.mark.process

SUITE = """
import asyncio, subprocess, threading, pytest

@pytest.fixture(scope="session")
def plane():
    subprocess.run(["true"])

@pytest.fixture
def namespace(plane): pass

@pytest.fixture
def own_server():
    subprocess.run(["true"])

def test_plain(): pass
def test_marked_by_its_fixture(namespace): pass

@pytest.mark.process
def test_marked_process(): subprocess.run(["true"])

@pytest.mark.slow
def test_marked_slow(): pass

@pytest.mark.sampled(2)
@pytest.mark.parametrize("seed", range(4))
def test_seeds(seed): pass

def test_unmarked_fixture(own_server): pass
def test_unmarked_use_of_a_running_server(request): request.getfixturevalue("namespace")
def test_unmarked_asyncio(): asyncio.run(asyncio.create_subprocess_exec("true"))

def test_unmarked_thread():
    (thread := threading.Thread(target=subprocess.run, args=[["true"]])).start()
    thread.join()
"""
UNMARKED = {"unmarked_fixture", "unmarked_use_of_a_running_server", "unmarked_asyncio", "unmarked_thread"}
QUICK = {"plain", "seeds[0]", "seeds[2]"}
OTHERS = {"marked_by_its_fixture", "marked_process", "marked_slow", "seeds[1]", "seeds[3]"}


@pytest.mark.parametrize(("flags", "passing"), [([], QUICK | OTHERS), (["--quick"], QUICK)], ids=["full", "quick"])
def test_only_quick_leaves_tests_out_and_an_unmarked_start_always_fails(flags, passing, tmp_path):
    (tmp_path / "test_suite.py").write_text(SUITE)
    command = [sys.executable, "-m", "pytest", "-p", "tests.support.marks", "-rA", *flags]
    env = environment({"PYTHONPATH": str(ROOT), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"})
    output = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True).stdout

    assert set(re.findall(r"^PASSED test_suite.py::test_(\S+)", output, re.M)) == passing, output
    assert set(re.findall(r"^(?:FAILED|ERROR) test_suite.py::test_(\S+)", output, re.M)) == UNMARKED, output
    assert "Mark it with pytest.mark.server" in output
