import shlex
from typing import Annotated

import typer

from statusflow.cli import render
from statusflow.cli.options import CONNECTION, NEW_TOPICS, with_settings
from statusflow.settings import Settings


@with_settings(*CONNECTION, *NEW_TOPICS)
def topics(
    settings: Settings,
    check: Annotated[bool, typer.Option("--check", help="Check the topics, but create none.")] = False,
    script: Annotated[
        bool, typer.Option("--print", help="Print the commands that create the topics, without using a broker.")
    ] = False,
) -> None:
    import asyncio

    from statusflow.kafka.topics import warn_of_risks
    from statusflow.worker.changelog import generations

    if script:
        _print_script(settings)
        return
    generation = asyncio.run(generations.inspect(settings, create=not check))
    generation.check(settings.partitions)
    warn_of_risks(generation.names, generation.found)
    rows = [
        [
            name,
            str(t.partitions),
            str(t.replication),
            t.config.get("cleanup.policy", "?"),
            "created" if t.created else "ok",
        ]
        for name, t in generation.found.items()
    ]
    render.print_table(["TOPIC", "PARTITIONS", "REPLICAS", "CLEANUP", "STATE"], rows)


def _print_script(settings: Settings) -> None:
    from statusflow.kafka import creating
    from statusflow.kafka.topics import Topics, plans

    names = Topics(settings.prefix)
    print(f"# {' and '.join(names.of_table)} must have the same number of partitions, and it must never change.")
    print("# For an upgrade, `statusflow topics --check` names the pair that your table needs, and its partitions.")
    if not settings.replication:
        print("# This is for three brokers or more. With fewer, give --replication.")
    print(f"# {creating.NEEDED} is needed. Leave out any other setting that your Kafka refuses:")
    for setting, consequence in creating.WITHOUT.items():
        print(f"#   {setting}: {consequence}")
    create = f"kafka-topics.sh --bootstrap-server {shlex.quote(settings.bootstrap_servers[0])} --create --if-not-exists"
    for plan in plans(settings, names, names.configs(), settings.replication or 3, {}):
        size = f"--partitions {plan.partitions} --replication-factor {plan.replication}"
        print(create, "--topic", plan.name, size, *(f"--config {name}={value}" for name, value in plan.config.items()))
