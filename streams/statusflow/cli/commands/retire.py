from typing import Annotated

import typer

from statusflow.cli.options import CONNECTION, with_settings
from statusflow.errors import StatusflowError, UsageError
from statusflow.settings import Settings


@with_settings(*CONNECTION)
def retire(
    settings: Settings,
    name: Annotated[str, typer.Argument(metavar="CLUSTER", help="The cluster's name in statusflow's records.")],
    direct: Annotated[bool, typer.Option("--direct", hidden=True)] = False,
) -> None:
    from statusflow import retiring
    from statusflow.cli.running import until_stopped
    from statusflow.records.text.wording import counted

    if direct or settings.direct:
        raise UsageError("with --direct there is nothing to retire: removing the cluster's context is enough")
    done = until_stopped(retiring.retire(settings, name))
    if done is None:
        raise StatusflowError("stopped before the end. Run this again")
    print(f"Reported {counted(done.roots, 'root')} and {counted(done.other_objects, 'other object')} deleted.")
    if done.stubs is None:
        print(f"Removed no stubs: {settings.prefix}.inventory does not exist, or this user may not see it.")
    else:
        print(f"Removed {counted(done.stubs, 'stub')} from {settings.prefix}.inventory.")
    print(f"{name} is retired, and no more heartbeats are expected of it.")
