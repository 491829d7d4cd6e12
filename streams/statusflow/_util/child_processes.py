"""Child processes that end with this one, even if it is killed."""

import subprocess
from collections.abc import Sequence
from typing import Any

RELEASE = b"\n"
"""Write this to a tied child's standard input to let the processes that it started keep running."""

# The pipe closes when we die. Its reader then kills its own process group, which is the child's.
_TIED = 'exec 3<&0; (read -r _ <&3 || kill -s KILL 0) >/dev/null 2>&1 & exec "$@" </dev/null 3<&-'


def tied(command: Sequence[str]) -> list[str]:
    """Wraps a command so that it ends with this process. Start it in its own session, with a pipe as its input."""
    return ["sh", "-c", _TIED, "sh", *command]


def start_tied(command: Sequence[str], **options: Any) -> "subprocess.Popen[bytes]":
    """Starts a child that Ctrl-C does not reach, so that the caller chooses who stops first. Stop it with `end`."""
    return subprocess.Popen(tied(command), stdin=subprocess.PIPE, start_new_session=True, **options)


def end(process: "subprocess.Popen[bytes]", patience: float) -> None:
    """Asks the process to stop, and kills it after `patience` seconds."""
    try:
        if patience:
            process.terminate()
            process.wait(patience)
    except subprocess.TimeoutExpired:
        pass
    finally:
        process.kill()
        process.wait()
        if process.stdin:
            process.stdin.close()
