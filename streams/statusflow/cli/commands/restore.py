from pathlib import Path
from typing import Annotated

import typer

from statusflow.cli import past
from statusflow.cli.options import with_settings
from statusflow.cli.progress import progress
from statusflow.cli.text import say
from statusflow.settings import Settings


@with_settings()
def restore(
    settings: Settings,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A file that `statusflow backup` wrote.")],
    history: Annotated[
        str | None, typer.Option(metavar="PATH-or-URL", help="Fill this new SQLite file or empty PostgreSQL database.")
    ] = None,
) -> None:
    from statusflow.history.storage import backups

    with progress("Copying", None) as advance:
        count = backups.restore(file, past.database_of(settings, history), advance)
    say(f"Restored {count:,} entries.")
