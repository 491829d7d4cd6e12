from typing import TYPE_CHECKING, Annotated

import typer

from statusflow.cli.collect import AllNamespaces, widened
from statusflow.cli.options import FOLLOWING, NOTIFYING, with_settings
from statusflow.cli.text import say
from statusflow.settings import Settings

if TYPE_CHECKING:
    from statusflow.web.board import Board

DEFAULT_PORT = 8080

AllowedHosts = Annotated[
    list[str] | None,
    typer.Option(
        "--allowed-host",
        metavar="NAME",
        help="Without a token, answer to this host name, besides localhost and addresses; repeatable.",
    ),
]


@with_settings("host", "port", "token_file", "allow_unauthenticated", *FOLLOWING, *NOTIFYING)
def serve(
    settings: Settings,
    allowed_hosts: AllowedHosts = None,
    notify: Annotated[bool, typer.Option("--notify", help="Also do the work of `statusflow notify`.")] = False,
    all_namespaces: AllNamespaces = False,
) -> None:
    from statusflow.cli.following import check_source
    from statusflow.cli.running import until_stopped
    from statusflow.monitoring.endpoints import listening
    from statusflow.notify.metrics import Metrics
    from statusflow.notify.service import Notifier
    from statusflow.tasks import together
    from statusflow.view.incidents import Terms
    from statusflow.web import access
    from statusflow.web.app import application
    from statusflow.web.board import Board

    settings, token = widened(settings, all_namespaces), access.token_of(settings)
    # Whoever opens the server to a network reaches it by names that we cannot know.
    is_local = access.is_loopback(settings.host)
    hosts = allowed_hosts or ([] if is_local else [access.ANY_HOST])
    port = DEFAULT_PORT if settings.port is None else settings.port
    if settings.alertmanagers and not notify:
        say("statusflow: without --notify, serve tells Alertmanager nothing")

    async def work() -> None:
        board = Board()
        notifier = Notifier(settings, board) if notify else None
        await check_source(settings)
        app = application(board, token, hosts, Terms.of(settings), [Metrics(notifier)] if notifier else [])
        async with listening(app, settings.host, port) as url:
            if notifier and is_local:
                notifier.link_to(url)
            await together(_fill(settings, board), *([notifier.run()] if notifier else []))

    until_stopped(work())


async def _fill(settings: Settings, board: "Board") -> None:
    if settings.direct:
        from statusflow import direct

        await direct.follow(settings, board, board.apply_change)
    else:
        from statusflow.web import following

        await following.follow(settings, board)
