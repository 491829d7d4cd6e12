import asyncio
import signal
import sys
from typing import Annotated

from statusflow.cli import logs, past
from statusflow.cli.options import INCIDENTS, READING, duration, with_settings
from statusflow.cli.reading import log_only_warnings
from statusflow.cli.text import say
from statusflow.settings import Settings

TIMEOUT_SECONDS = 50
"""Clients commonly give up after a minute, and then the model learns no cause."""


@with_settings(*READING, *INCIDENTS, *past.ASKING)
def mcp(
    settings: Settings,
    history: past.History = None,
    timeout: Annotated[
        float, duration("How long a call may take. 0 means no limit.", TIMEOUT_SECONDS)
    ] = TIMEOUT_SECONDS,
) -> None:
    from statusflow.cli.mcp.calls import Calls
    from statusflow.cli.mcp.server import serve, server_for
    from statusflow.cli.mcp.tools import Sources

    log_only_warnings(settings)
    logs.keep_warnings()
    if sys.stdin.isatty():
        say("statusflow: this command is for a coding agent to start, and waits for its requests. Ctrl-D ends it.")
    # There is nothing to clean up, and asyncio's own handling would wait for the next line of input.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    asyncio.run(serve(server_for(Calls(Sources(settings, history), timeout))))
