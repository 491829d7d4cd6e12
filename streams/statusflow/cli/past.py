"""The flags of the commands that ask about the past."""

import time
from typing import Annotated, Any

import typer

from statusflow.errors import UsageError
from statusflow.settings import Settings

ASKING = ("server", "token_file")


def _moment(help: str, *, ends: bool = False) -> Any:
    def parse(value: str) -> float:
        from statusflow.records.moments import parse_end, parse_moment

        try:
            return (parse_end if ends else parse_moment)(value, time.time())
        except ValueError as error:
            raise typer.BadParameter(str(error)) from None

    return typer.Option(parser=parse, metavar="TIME", help=help)


Since = Annotated[
    float | None, _moment("Start at this time, such as 8h, 02:15, 'yesterday 22:00' or 2026-03-02T09:00:00Z.")
]
Until = Annotated[float | None, _moment("End at this time. A date alone means the end of that day.", ends=True)]
At = Annotated[float | None, _moment("Answer for a past time, such as 02:15 or 8h, from --history or --server.")]
History = Annotated[
    str | None, typer.Option("--history", metavar="PATH-or-URL", help="Read this SQLite file or PostgreSQL database.")
]
KeepHistory = Annotated[
    str | None,
    typer.Option(
        "--history", metavar="PATH-or-URL", help="Keep every event in this SQLite file or PostgreSQL database."
    ),
]


def database_of(settings: Settings, history: str | None) -> str:
    if place := history or (settings.history and settings.history.get_secret_value()):
        return place
    raise UsageError("name the database with --history or STATUSFLOW_HISTORY")
