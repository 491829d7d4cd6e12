"""Runs the calls of tools, each on a thread of its own, and turns every failure into a result."""

import asyncio
import gc
import logging
import threading
from concurrent.futures import Future
from contextvars import ContextVar
from typing import Any, NamedTuple

from pydantic import ValidationError

from statusflow.cli.answers.blocks import Block, Remark
from statusflow.cli.mcp import results
from statusflow.cli.mcp.arguments import Arguments
from statusflow.cli.mcp.tools import Sources, Tool
from statusflow.cli.options import suggesting_direct
from statusflow.errors import StatusflowError
from statusflow.ingest.masking.patterns import mask
from statusflow.settings import written_duration

AT_ONCE = 4
"""Further calls wait for their turn. Each one may list a whole cluster, and holds all that it has read in memory."""

log = logging.getLogger(__name__)

_blocks: ContextVar[list[Block]] = ContextVar("blocks")
"""The answer so far, of the call that this thread or task works for."""


class Result(NamedTuple):
    text: str
    is_error: bool


class _WarningsAsRemarks(logging.Handler):
    """A command's user reads in its log that a cluster is away or that the role lacks a kind. A model sees no log."""

    def emit(self, record: logging.LogRecord) -> None:
        if (blocks := _blocks.get(None)) is not None:
            blocks.append(Remark(f"statusflow: warning: {mask(record.getMessage())}"))


_WARNINGS = _WarningsAsRemarks(logging.WARNING)


class Calls:
    def __init__(self, sources: Sources, timeout: float) -> None:
        """A `timeout` of 0 stands for none."""
        self._sources, self._timeout = sources, timeout
        self._turns = threading.Semaphore(AT_ONCE)
        logging.getLogger("statusflow").addHandler(_WARNINGS)

    async def call(self, tool: Tool[Any], arguments: dict[str, Any]) -> Result:
        try:
            given = tool.takes.model_validate(arguments)
        except ValidationError as error:
            return _failed(_mistakes(error, tool))
        blocks: list[Block] = []
        outcome: Future[Result] = Future()
        # A reading cannot be interrupted. Python would wait for a pool's threads, and so outlive its closed input.
        threading.Thread(target=self._work, args=(tool, given, blocks, outcome), daemon=True).start()
        try:
            return await asyncio.wait_for(asyncio.wrap_future(outcome), self._timeout or None)
        except TimeoutError:
            return _failed(
                f"no answer within {written_duration(self._timeout)}: the cluster, broker or history is slow or "
                "silent. Try again or ask about less, such as one namespace, or raise --timeout",
                blocks.copy(),
            )

    def _work(self, tool: Tool[Any], given: Arguments, blocks: list[Block], outcome: Future[Result]) -> None:
        with self._turns:
            if outcome.set_running_or_notify_cancel():
                result = self._answer(tool, given, blocks)
                blocks.clear()
                # Cycles hold the call's records and rule processes, and an idle server would never collect them.
                gc.collect()
                outcome.set_result(result)

    def _answer(self, tool: Tool[Any], given: Arguments, blocks: list[Block]) -> Result:
        _blocks.set(blocks)
        try:
            with suggesting_direct(self._sources.settings):
                for block in tool.answer(self._sources, given):
                    blocks.append(block)
            return Result(results.of_answer(blocks, tool.narrowing), is_error=False)
        except StatusflowError as error:
            return _failed(str(error), blocks)
        except (Exception, asyncio.CancelledError) as error:  # aiokafka can let a cancellation of its own escape
            failure = _failed(f"an error in statusflow itself, which its log describes: {error!r}", blocks)
            log.exception("the tool %s failed", tool.name)
            return failure


def _failed(cause: str, blocks: list[Block] | None = None) -> Result:
    """Records were masked when they were made, but an error may quote anything."""
    return Result(results.of_error(mask(cause), blocks or ()), is_error=True)


def _mistakes(error: ValidationError, tool: Tool[Any]) -> str:
    unknown = f"no such argument. {tool.name} takes {', '.join(tool.takes.input_schema()['properties'])}"
    return "; ".join(
        f"{problem['loc'][0]}: "
        + (unknown if problem["type"] == "extra_forbidden" else problem["msg"].removeprefix("Value error, "))
        for problem in error.errors()
    )
