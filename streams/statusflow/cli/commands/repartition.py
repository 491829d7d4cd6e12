from typing import Annotated

import typer

from statusflow.cli.options import CONNECTION, ENGINE, with_settings
from statusflow.errors import StatusflowError
from statusflow.settings import MAX_PARTITIONS, Settings

# This command applies the facts that the workers had not yet applied, so it needs the same settings as they do.
_JUDGING = (*(name for name in ENGINE if name not in ("cluster", "labels", "rules")), "retention")


@with_settings(*CONNECTION, "replication", *_JUDGING)
def repartition(
    settings: Settings,
    partitions: Annotated[
        int, typer.Option(min=1, max=MAX_PARTITIONS, metavar="N", help="The new number of partitions. It is required.")
    ],
) -> None:
    from statusflow import custom_rules
    from statusflow.cli.running import until_stopped
    from statusflow.engine.evaluate.evaluator import Evaluator
    from statusflow.worker.migrations.repartition import repartition

    evaluator = Evaluator(settings.policy(), custom_rules.load(()).registry)
    done = until_stopped(repartition(settings, evaluator, partitions))
    if done is None:
        raise StatusflowError("stopped before the end. Delete no topic: run this again, or start the workers")
    generation, moved = done
    count = f"{partitions} partition{'' if partitions == 1 else 's'}"
    if moved:
        print(f"The table now has {count}, in {' and '.join(generation.names.of_table)}.")
        print(f"Start the workers, with the setting `partitions` at {partitions} or left out.")
    else:
        print(f"The table already has {count}.")
