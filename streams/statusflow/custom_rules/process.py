"""The parent's side of `child`: starts it when it is needed, and again after it has died."""

import os
import signal
import socket
import subprocess
import sys
import weakref
from io import BufferedReader

import msgspec

from statusflow.custom_rules import wire
from statusflow.custom_rules.found import Rule
from statusflow.custom_rules.verdicts import TOO_LONG, Limits, Subject, script_error
from statusflow.errors import StatusflowError

# The child times itself. This is for one that has been stopped, and so uses no time.
SILENCE_SECONDS = 60

_answer = msgspec.msgpack.Decoder(wire.Answer).decode


class Process:
    """Not for several threads at once."""

    def __init__(self) -> None:
        self._child: _Child | None = None

    def run(self, rule: Rule, subject: Subject, time: float, limits: Limits) -> wire.Answer:
        """Blocks. Raises only if no child can be started, which is no fault of the rule or the object."""
        # A death that the timer did not cause may have come from outside, so the rule gets a second try.
        for _ in range(2):
            child, self._child = self._child or _Child(), None
            try:
                answer = child.ask(rule, subject, time, limits)
            except (EOFError, OSError):
                if child.end() == -signal.SIGPROF:
                    self._child = _Child()  # now, so that the time counts against this rule and not the next
                    return wire.Answer(script_error(TOO_LONG), overran=True)
            else:
                self._child = child
                return answer
        return wire.Answer(script_error("The rule crashed its interpreter, perhaps for lack of memory"), overran=True)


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
        self.end = weakref.finalize(self, _end, process, self._stream, self._socket)
        try:
            wire.read(self._stream)
        except (EOFError, OSError):
            raise StatusflowError(
                f"the process that runs rules ended as it started, with code {self.end()}. "
                f"Check that {sys.executable} can import statusflow"
            ) from None

    def ask(self, rule: Rule, subject: Subject, time: float, limits: Limits) -> wire.Answer:
        script = None if rule in self._numbers else rule.script
        number = self._numbers.setdefault(rule, len(self._numbers))
        self._socket.sendall(wire.frame(wire.Request(number, rule.form.language, script, subject, time, limits)))
        return _answer(wire.read(self._stream))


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
