"""`live` on a real terminal leaves it as it was, however it ends."""

import os
import pty
import signal
import subprocess
import termios
import threading
from contextlib import suppress

import pytest

from tests.support.programs import STATUSFLOW, environment, wait_for

LEAVES_THE_SCREEN = b"\x1b[?1049l"
ENDINGS = {"q": b"q", "ctrl-c": b"\x03", "sigterm": signal.SIGTERM, "sigterm without a keyboard": signal.SIGTERM}


@pytest.mark.parametrize("ending", ENDINGS)
def test_the_terminal_is_put_back_and_keeps_the_last_frame(plane, namespace, tmp_path, ending):
    namespace.cron_job("nightly")
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (30, 100))
    before, sent = termios.tcgetattr(theirs), bytearray()

    def read():
        with suppress(OSError):
            while chunk := os.read(ours, 65536):
                sent.extend(chunk)

    threading.Thread(target=read, daemon=True).start()
    command = [*STATUSFLOW, "live", "--kubeconfig", plane.kubeconfig, "-n", namespace.name]
    keyboard = subprocess.DEVNULL if "keyboard" in ending else theirs
    with (tmp_path / "log").open("wb") as log:
        live = subprocess.Popen(command, stdin=keyboard, stdout=theirs, stderr=log, env=environment({"TERM": "xterm"}))
    try:
        wait_for(lambda: b"nightly" in sent, (tmp_path / "log").read_text)
        os.write(ours, how) if isinstance(how := ENDINGS[ending], bytes) else live.send_signal(how)
        assert live.wait(60) == 0
    finally:
        live.kill()

    wait_for(lambda: b"nightly" in sent.partition(LEAVES_THE_SCREEN)[2], "the last frame")
    assert termios.tcgetattr(theirs) == before
    assert b"\x1b" not in (tmp_path / "log").read_bytes()
    assert b"Traceback" not in (tmp_path / "log").read_bytes()
    os.close(theirs)
