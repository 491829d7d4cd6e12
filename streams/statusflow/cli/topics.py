from typing import Annotated

import typer

from statusflow.cli import render
from statusflow.cli.options import CONNECTION, NEW_TOPICS, with_settings
from statusflow.settings import Settings


@with_settings(*CONNECTION, *NEW_TOPICS)
def topics(
    settings: Settings, check: Annotated[bool, typer.Option("--check", help="Only check; create nothing.")] = False
) -> None:
    import asyncio

    from statusflow.kafka.topics import warn_of_risks
    from statusflow.table import generations

    generation = asyncio.run(generations.inspect(settings, create=not check))
    generation.check(settings.partitions)
    warn_of_risks(generation.names, generation.found)
    rows = [
        [name, str(t.partitions), str(t.replication), t.config["cleanup.policy"], "created" if t.created else "ok"]
        for name, t in generation.found.items()
    ]
    render.print_table(["TOPIC", "PARTITIONS", "REPLICAS", "CLEANUP", "STATE"], rows)
