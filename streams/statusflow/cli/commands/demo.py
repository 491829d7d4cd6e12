import tempfile
import time
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from statusflow.cli import logs, render
from statusflow.cli.text import say

if TYPE_CHECKING:
    from subprocess import Popen

    from statusflow.demo.playback import KafkaPlayback
    from statusflow.demo.week import Week


def demo(
    once: Annotated[bool, typer.Option("--once", help="Play the story quickly, and then exit.")] = False,
    port: Annotated[
        int, typer.Option(min=0, max=65535, metavar="N", help="The status page's port. By default it takes a free one.")
    ] = 0,
) -> None:
    from statusflow.cli.running import interrupt_on_signals, until_stopped
    from statusflow.demo.playback import KafkaPlayback
    from statusflow.demo.week import Week
    from statusflow.kafka.broker import LocalKafka
    from statusflow.kafka.distribution import MissingProgram

    logs.start("WARNING")
    interrupt_on_signals()
    week = Week(time.time())
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="statusflow-demo-")))
        try:
            kafka = LocalKafka(folder, on_fetch=say)
        except MissingProgram as missing:
            say(f"{missing}, so the story runs through the in-process engine.")
            until_stopped(_play(week, None, port, once))
            return
        say("Starting Apache Kafka and a worker...")
        stack.callback(kafka.kill)
        kafka.start()
        playback = KafkaPlayback(kafka.bootstrap_servers, folder, week)
        say(f"Apache Kafka: {kafka.bootstrap_servers}")
        until_stopped(_play(week, (playback, stack.enter_context(playback.worker())), port, once))


async def _play(week: "Week", kafka: "tuple[KafkaPlayback, Popen[bytes]] | None", port: int, once: bool) -> None:
    import asyncio

    from statusflow._util.tasks import together
    from statusflow.demo.playback import LocalPlayback, store_week
    from statusflow.history.ingest.recorder import Recorder
    from statusflow.history.storage.database import Database
    from statusflow.metrics.endpoints import listening
    from statusflow.settings import Settings
    from statusflow.web.app import application
    from statusflow.web.server_state import ServerState

    state, printer, pace = ServerState(), render.ChangePrinter(), 0.1 if once else 0.8
    recorder = Recorder(Database.in_memory(), Settings.model_construct().history_retention)
    store_week(week, recorder)

    local = LocalPlayback(week, state, recorder, printer.show)

    async def tell() -> None:
        await (kafka[0] if kafka else local).play(pace)
        if not once:
            say(f"The story is over, and the status page is still at {url}. Ctrl-C stops everything.")
            say(f"Try: statusflow report --since 7d --by team --server {url}")
            if kafka:
                for question in ("why pytorchjob/pretrain", "why deployment/transcriber", "get --node gpu-2"):
                    say(f"Try: statusflow {question} -b {kafka[0].settings.bootstrap_servers[0]}")
            await asyncio.Event().wait()

    async with listening(application(state, recorder), "127.0.0.1", port) as url:
        say(f"Status page:  {url}")
        await together(tell(), kafka[0].watch(kafka[1], state, recorder, printer.show) if kafka else local.watch())
