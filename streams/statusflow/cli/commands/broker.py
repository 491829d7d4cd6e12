import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Annotated

import typer

from statusflow.cli.text import say


def broker(
    port: Annotated[
        int,
        typer.Option(
            min=0,
            max=65535,
            metavar="N",
            help="Listen on this port of 127.0.0.1, or on a free one for 0. Default: 9092.",
        ),
    ] = 9092,
    directory: Annotated[
        Path | None,
        typer.Option("--dir", metavar="FOLDER", help="Keep the data here. By default it is deleted at the end."),
    ] = None,
) -> None:
    from statusflow.cli.running import interrupt_on_signals
    from statusflow.kafka.broker import LocalKafka

    interrupt_on_signals()
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        home = directory or Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="statusflow-kafka-")))
        kafka = stack.enter_context(LocalKafka(home, port=port, on_fetch=say))
        say(f"Apache Kafka is ready at {kafka.bootstrap_servers}. Ctrl-C stops it.")
        node = kafka.nodes[0]
        if node.process:
            node.process.wait()
        raise node.failure("stopped")
