"""--help, and completion in a shell."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from statusflow.cli.main import COMMANDS
from tests.support.programs import environment, need, statusflow

pytestmark = pytest.mark.process

NAMES = [name for summaries in COMMANDS.values() for name in summaries]


@pytest.mark.parametrize("command", ["", *NAMES, "rules check", "rules diff"])
def test_help_shows_no_python_type_and_fits_a_terminal(command):
    shown = statusflow(*command.split(), "--help", env={"COLUMNS": "80"}).stdout
    assert not re.search(r"<\w|\[\[|None", shown)
    assert max(map(len, shown.splitlines())) <= 80


def test_help_gives_defaults_as_they_are_typed():
    shown = " ".join(statusflow("run", "--help").stdout.split())
    assert "--stuck-after DURATION A workload is stuck once it has waited for this long." in shown
    assert "0 means never. Default: 15m." in shown
    assert "Default: 200ms." in shown


@pytest.mark.parametrize(
    ("typed", "offered"),
    [("rep", ["replay", "repartition", "report"]), ("get --hea", ["--health"]), ("replay -o cu", ["current"])],
)
def test_bash_completes_commands_flags_and_values(typed, offered):
    script = f"""
        eval "$(statusflow --show-completion)"
        COMP_WORDS=(statusflow {typed}) COMP_CWORD={len(typed.split())}
        _statusflow_completion statusflow && echo "${{COMPREPLY[@]}}"
    """
    env = environment()
    env["PATH"] = f"{Path(sys.executable).parent}:{env['PATH']}"
    done = subprocess.run([need("bash"), "-c", script], env=env, capture_output=True, text=True)
    assert sorted(done.stdout.split()) == sorted(offered), done.stderr
