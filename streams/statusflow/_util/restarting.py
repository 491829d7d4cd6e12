"""Restarts this process in place, so that it needs no supervisor, and a supervisor sees no failure."""

import logging
import os
import sys
from typing import NoReturn

log = logging.getLogger(__name__)


def restart(reason: object) -> NoReturn:
    log.warning("%s. Starting again", reason)
    sys.stderr.flush()
    os.execv(sys.executable, [sys.executable, *sys.orig_argv[1:]])
