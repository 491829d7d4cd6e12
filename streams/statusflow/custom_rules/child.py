"""The process in which the user's scripts run. Its standard input is a socket to its parent.

It cannot outlive that parent, however the parent ends: while idle it waits on the socket, which then closes, and while
busy it is under a timer that the kernel enforces, even inside a pattern match that never returns to the interpreter.
"""

import resource
import signal
import socket
import time
from contextlib import suppress
from importlib import import_module
from typing import Any

import msgspec

from statusflow.custom_rules import wire
from statusflow.custom_rules.verdicts import TOO_BIG, Overrun, script_error

MAX_BYTES = 2**30
PREPARE_SECONDS = 10


def serve() -> None:
    _limit_self()
    parent = socket.socket(fileno=0)
    stream, decode = parent.makefile("rb"), msgspec.msgpack.Decoder(wire.Request).decode
    programs: dict[int, Any] = {}
    with suppress(EOFError, ConnectionError):
        parent.sendall(wire.frame(time.process_time()))
        while True:
            request = decode(wire.read(stream))
            signal.setitimer(signal.ITIMER_PROF, PREPARE_SECONDS)
            if request.script is not None:
                language = import_module(f"statusflow.custom_rules.{request.language.lower()}")
                programs[request.number] = language.Program(request.script)
            answer = _answer(programs[request.number], request)
            signal.setitimer(signal.ITIMER_PROF, 0)
            answer.cpu_seconds = time.process_time()
            parent.sendall(wire.frame(answer))


def _answer(program: Any, request: wire.Request) -> wire.Answer:
    try:
        prepared = program.prepare(request.subject)
        signal.setitimer(signal.ITIMER_PROF, request.limits.seconds)
        return wire.Answer(program.run(prepared, request.time, request.limits))
    except Overrun as overrun:
        return wire.Answer(script_error(str(overrun)), overran=True)
    except MemoryError:
        return wire.Answer(script_error(TOO_BIG), overran=True)
    except (ValueError, RecursionError):
        return wire.Answer(script_error("The object is nested too deeply for a rule, or is not valid JSON"))


def _limit_self() -> None:
    # The timer's signal must end the process, whatever the parent did with it.
    signal.signal(signal.SIGPROF, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGPROF])
    for limit, value in ((resource.RLIMIT_CORE, 0), (resource.RLIMIT_AS, MAX_BYTES)):
        with suppress(ValueError, OSError):  # a lower limit is in force, or the system has none
            resource.setrlimit(limit, (value, value))


if __name__ == "__main__":
    serve()
