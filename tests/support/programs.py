"""Real programs for tests: finding them, running statusflow, and waiting on conditions."""

import os
import re
import shutil
import signal
import subprocess
import sys
import time
import urllib.error
import urllib.request
from pathlib import Path

import psutil
import pytest

ROOT = Path(__file__).parents[2]
DATA = ROOT / "tests" / "data"
STATUSFLOW = [sys.executable, "-m", "statusflow"]


def missing(what):
    """Outside CI a test whose program is missing skips. In CI nothing may."""
    if os.environ.get("CI"):
        pytest.fail(f"missing in CI: {what}")
    pytest.skip(f"missing: {what}")


def need(program):
    """The path of a program, from PATH or from where `.ci/run` installs its tools."""
    path = os.pathsep.join([os.environ["PATH"], str(ROOT / ".tools" / "bin")])
    return shutil.which(program, path=path) or missing(program)


def wait_for(condition, what="the condition", seconds=90):
    """The first true result of `condition`. The limit only ends a test that would hang."""
    deadline = (asked := time.monotonic()) + seconds
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {seconds} s for {what() if callable(what) else what}")
        # A costly question, such as reading a whole topic, must leave the cores to the programs under test.
        time.sleep(min(max(0.05, 3 * (time.monotonic() - asked)), 0.4))
        asked = time.monotonic()
    return result


def has_ended(process):
    """Of a `psutil.Process`. In a container nobody may reap an orphan."""
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def http_get(url):
    """The status and the body; (0, "") if nothing listens."""
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        with opener.open(url, timeout=10) as response:
            return response.status, response.read().decode()
    except urllib.error.HTTPError as error:
        return error.code, error.read().decode()
    except OSError:
        return 0, ""


def as_variables(settings):
    """Returns the environment variables that give these settings."""
    return {f"STATUSFLOW_{name.upper()}": str(value) for name, value in settings.items()}


def environment(env=None):
    """The developer's own STATUSFLOW_* variables must not reach a test, nor the size that readline exports."""
    unwanted = ("STATUSFLOW_", "COLUMNS", "LINES")
    return {name: value for name, value in os.environ.items() if not name.startswith(unwanted)} | (env or {})


def statusflow(*arguments, env=None, input=None, check=True, **options):
    """Runs a command to its end. Its output comes back as text."""
    stdin = input.encode() if isinstance(input, str) else input or b""
    done = subprocess.run(
        [*STATUSFLOW, *map(str, arguments)],
        env=environment(env),
        input=stdin,
        capture_output=True,
        timeout=180,
        **options,
    )
    done.stdout, done.stderr = done.stdout.decode(), done.stderr.decode()
    assert "Traceback" not in done.stderr, done.stderr
    assert not check or done.returncode == 0, done.stderr or done.stdout
    return done


class Process:
    """A command that keeps running, with its output in files."""

    def __init__(self, folder, *arguments, env=None, command=STATUSFLOW, stdin=subprocess.DEVNULL):
        stem = f"{arguments[0]}-{time.monotonic_ns()}"
        self._out, self._err = Path(folder, f"{stem}.out"), Path(folder, f"{stem}.err")
        with self._out.open("wb") as out, self._err.open("wb") as err:
            self.popen = subprocess.Popen(
                [*command, *map(str, arguments)],
                cwd=ROOT,
                env=environment(env),
                stdin=stdin,
                stdout=out,
                stderr=err,
            )

    @property
    def stdout(self):
        return self._out.read_text()

    @property
    def stderr(self):
        return self._err.read_text()

    @property
    def alive(self):
        return self.popen.poll() is None

    def wait_until(self, condition, what):
        """As `wait_for`, but a process that ends fails at once, with its log."""

        def holds():
            alive, result = self.alive, condition()
            assert result or alive, f"exited with {self.popen.returncode} before {what}:\n{self.stderr}"
            return result

        return wait_for(holds, lambda: f"{what}:\n{self.stderr}")

    @property
    def url(self):
        """The address that the process logged, since it last started again."""

        def logged():
            return re.search(r"http://127\.0\.0\.1:\d+", self.stderr.rpartition("Starting again")[2])

        return self.wait_until(logged, "an address")[0]

    def wait_until_ready(self):
        self.wait_until(lambda: http_get(f"{self.url}/readyz")[0] == 200, "readiness")
        return self

    def stop(self, how=signal.SIGTERM):
        self.popen.send_signal(how)
        return self.popen.wait(90)

    def kill(self):
        return self.stop(signal.SIGKILL)
