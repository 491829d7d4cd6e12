from typing import Annotated

import typer

from statusflow.cli.options import CONNECTION, with_settings
from statusflow.settings import Settings

DEFAULT_PORT = 8080

AllowedHosts = Annotated[
    list[str] | None,
    typer.Option(
        "--allowed-host",
        metavar="NAME",
        help="Without a token, answer to this host name, besides localhost and addresses; repeatable.",
    ),
]


@with_settings(*CONNECTION, "host", "port", "token_file", "allow_unauthenticated")
def serve(settings: Settings, allowed_hosts: AllowedHosts = None) -> None:
    from statusflow.cli.running import until_stopped
    from statusflow.kafka.connection import check_reachable
    from statusflow.monitoring.endpoints import listening
    from statusflow.web import access
    from statusflow.web.app import application
    from statusflow.web.board import Board
    from statusflow.web.following import follow

    token = access.token_of(settings)
    # Whoever opens the server to a network reaches it by names that we cannot know.
    hosts = allowed_hosts or ([] if access.is_loopback(settings.host) else [access.ANY_HOST])
    port = DEFAULT_PORT if settings.port is None else settings.port

    async def work() -> None:
        # Later trouble is waited out. Trouble at the start is far more likely a wrong address or password.
        await check_reachable(settings)
        board = Board()
        async with listening(application(board, token, hosts), settings.host, port):
            await follow(settings, board)

    until_stopped(work())
