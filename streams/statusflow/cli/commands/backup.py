from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from statusflow.cli import past
from statusflow.cli.options import with_settings
from statusflow.cli.progress import progress
from statusflow.cli.text import say
from statusflow.settings import Settings


@with_settings()
def backup(
    settings: Settings,
    file: Annotated[
        Path, typer.Argument(metavar="FILE", help="The new file to write. --history can read it directly.")
    ],
    history: past.History = None,
) -> None:
    from statusflow.history.storage import backups
    from statusflow.history.storage.database import Database

    with closing(Database.open(past.database_of(settings, history))) as source, progress("Copying", None) as advance:
        count = backups.back_up(source, file.expanduser(), advance)
    say(f"Wrote {count:,} entries of {source.name} to {file}.")
