from typing import Annotated

import typer

from statusflow.cli.options import CONNECTION, ENGINE, with_settings
from statusflow.settings import MAX_PARTITIONS, Settings

# Facts that the workers had yet to apply are applied here, and so under the same settings.
_JUDGING = (*(name for name in ENGINE if name not in ("cluster", "labels", "rules")), "retention")


@with_settings(*CONNECTION, "replication", *_JUDGING)
def repartition(
    settings: Settings,
    partitions: Annotated[
        int, typer.Option(min=1, max=MAX_PARTITIONS, metavar="N", help="How many the table is to have.")
    ],
) -> None:
    import asyncio

    from statusflow import rules
    from statusflow.engine.judging import Judge
    from statusflow.upgrade.repartition import repartition

    judge = Judge(settings.policy(), rules.load(()).registry)
    generation, moved = asyncio.run(repartition(settings, judge, partitions))
    where = " and ".join(generation.names.of_table)
    count = f"{partitions} partition{'' if partitions == 1 else 's'}"
    print(f"The table now has {count}, in {where}. Start the workers." if moved else f"The table already has {count}.")
