"""The parent's side of `child`: starts it when it is needed, and again after it has died."""

import os
import resource
import signal
import socket
import subprocess
import sys
import weakref
from io import BufferedReader
from typing import NamedTuple

import msgspec

from statusflow.custom_rules import wire
from statusflow.custom_rules.found import Rule
from statusflow.custom_rules.verdicts import TOO_LONG, Limits, Subject, script_error
from statusflow.errors import StatusflowError
from statusflow.kinds.resolver import Verdict

# The child limits its own CPU time. This limit is for a child that has been stopped, and so uses none.
SILENCE_SECONDS = 60

_answer = msgspec.msgpack.Decoder(wire.Answer).decode


class Run(NamedTuple):
    verdict: Verdict
    lost_seconds: float
    """The CPU time that went into an overrun, or 0. Time on the clock would blame the rule for a busy machine."""


class Process:
    """Runs rules in the child. Only one thread may use it at a time."""

    def __init__(self) -> None:
        self._child: _Child | None = None

    def run(self, rule: Rule, subject: Subject, time: float, limits: Limits) -> Run:
        """Blocks. Raises only if no child can be started, which is no fault of the rule or the object."""
        lost = 0.0
        # A death that the timer did not cause may have come from outside, so the rule gets a second try.
        for _ in range(2):
            child, self._child = self._child or _Child(), None
            before = child.cpu_seconds
            try:
                answer = child.ask(rule, subject, time, limits)
            except (EOFError, OSError):
                code = child.end()
                self._child = _Child()  # now, so that its start counts against this rule and not the next
                lost += child.cpu_seconds - before + self._child.cpu_seconds
                if code == -signal.SIGPROF:
                    return Run(script_error(TOO_LONG), lost)
            else:
                self._child = child
                return Run(answer.verdict, child.cpu_seconds - before if answer.overran else 0)
        return Run(script_error("The rule crashed its interpreter, perhaps for lack of memory"), lost)


class _Child:
    def __init__(self) -> None:
        self._numbers: dict[Rule, int] = {}
        try:
            self._socket, theirs = socket.socketpair()
            with theirs:
                process = _spawn(theirs)
        except OSError as error:
            raise StatusflowError(f"cannot start the process that runs rules: {error.strerror}") from None
        self._socket.settimeout(SILENCE_SECONDS)
        self._stream = self._socket.makefile("rb")
        self._end = weakref.finalize(self, _end, process, self._stream, self._socket)
        try:
            self.cpu_seconds = msgspec.msgpack.decode(wire.read(self._stream), type=float)
            """The CPU time that the child has used, as of its last answer or its end."""
        except (EOFError, OSError):
            raise StatusflowError(
                f"the process that runs rules ended as it started, with code {self._end()}. "
                f"Check that {sys.executable} can import statusflow"
            ) from None

    def ask(self, rule: Rule, subject: Subject, time: float, limits: Limits) -> wire.Answer:
        script = None if rule in self._numbers else rule.script
        number = self._numbers.setdefault(rule, len(self._numbers))
        self._socket.sendall(wire.frame(wire.Request(number, rule.form.language, script, subject, time, limits)))
        answer = _answer(wire.read(self._stream))
        self.cpu_seconds = answer.cpu_seconds
        return answer

    def end(self) -> int | None:
        """Returns its exit code."""
        before, code = _cpu_of_ended_children(), self._end()
        self.cpu_seconds = max(self.cpu_seconds, _cpu_of_ended_children() - before)
        return code


def _cpu_of_ended_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _spawn(channel: socket.socket) -> "subprocess.Popen[bytes]":
    # It needs no credentials, only what finds Python and its libraries.
    env = {name: value for name, value in os.environ.items() if name.startswith(("PYTHON", "LD_", "DYLD_"))}
    return subprocess.Popen(
        [sys.executable, "-P", "-m", "statusflow.custom_rules.child"],
        env=env | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path)), "TZ": "UTC0"},
        stdin=channel.fileno(),
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,  # an interpreter's own log may quote the object
        start_new_session=True,  # Ctrl-C is for the parent, which may have events to finish
    )


def _end(process: "subprocess.Popen[bytes]", stream: BufferedReader, channel: socket.socket) -> int:
    stream.close()
    channel.close()
    process.kill()
    return process.wait()
