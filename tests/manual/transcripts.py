"""Runs the examples of a page of the manual as its reader would, in one shell.

- In a `console` block, a line that starts with `$ ` is a command. The lines after it are what it prints, on standard
  output and standard error together. `...` stands for any text, and a line of only `...` for any lines.
- A command must exit with 0, unless the next command is `echo $?`.
- A block that follows "Save this as `NAME`:" is written to that file first.
- Other blocks are not run.
"""

import re
import shlex
import subprocess
from dataclasses import dataclass

from tests.support.programs import ROOT, STATUSFLOW, environment

SHOW_EXIT_CODE = "echo $?"

_FILE = re.compile(r"Save\sthis\sas\s`([^`]+)`:\n\n```\w+\n(.*?)^```", re.S | re.M)
_CONSOLE = re.compile(r"^```console\n(.*?)^```", re.S | re.M)
_COMMAND = re.compile(r"^\$ (.*)\n", re.M)
# It marks the end of a command's output, and leaves `$?` as it was.
_END = r"""code=$?; printf '\0%s\0' $code; (exit $code)"""


@dataclass(frozen=True)
class Step:
    command: str
    output: str


def steps_of(page):
    steps = []
    for block in _CONSOLE.findall(page):
        before, *pieces = _COMMAND.split(block)
        assert not before, f"a console block must start with a command:\n{block}"
        steps += map(Step, pieces[::2], pieces[1::2])
    return steps


def run(page, folder, env=None):
    """Returns the output and the exit code of each command. `folder` stands in for the checkout."""
    (folder / "examples").symlink_to(ROOT / "examples")
    for name, text in _FILE.findall(page):
        (folder / name).write_text(text)
    script = [f'statusflow() {{ {shlex.join(STATUSFLOW)} "$@"; }}']
    script += (f"{step.command}\n{_END}" for step in steps_of(page))
    done = subprocess.run(
        ["bash", "-c", "\n".join(script)],
        cwd=folder,
        env=environment({"PYTHONUNBUFFERED": "1"} | (env or {})),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=180,
    )
    *pieces, rest = done.stdout.split("\0")
    assert not rest, rest
    return list(zip(pieces[::2], map(int, pieces[1::2]), strict=True))


def check(page, folder, env=None):
    steps = steps_of(page)
    following = [*(step.command for step in steps[1:]), None]
    for step, next_command, (output, code) in zip(steps, following, run(page, folder, env), strict=True):
        assert fits(step.output, output), f"$ {step.command}\nThe page shows:\n{step.output}\nIt printed:\n{output}"
        assert code == 0 or next_command == SHOW_EXIT_CODE, f"$ {step.command}\nIt exited with {code}:\n{output}"


def fits(shown, output):
    lines = (
        r"(?:.*\n)*?" if line == "..." else ".*".join(map(re.escape, line.split("..."))) + r"\n"
        for line in shown.splitlines()
    )
    return bool(re.fullmatch("".join(lines), output))
