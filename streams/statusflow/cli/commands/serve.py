from contextlib import closing
from typing import Annotated

import typer

from statusflow._util.proxies import is_loopback
from statusflow.cli.commands.collect import AllNamespaces, widened
from statusflow.cli.options import FOLLOWING, NOTIFYING, with_settings
from statusflow.cli.text import say
from statusflow.settings import Settings

DEFAULT_PORT = 8080
_OF_THE_PAST = ("history", "history_retention", "replace_cluster", "stale_after")
_ACCESS = ("token_file", "access", "allow_unauthenticated")
_METRICS = ("metrics_namespaces", "metrics_unhealthy_roots")

AllowedHosts = Annotated[
    list[str] | None,
    typer.Option(
        "--allowed-host",
        metavar="NAME",
        help="Without a token, accept this host name as well as localhost and IP addresses. You can repeat it.",
    ),
]


@with_settings("host", "port", *_ACCESS, *_OF_THE_PAST, *_METRICS, *FOLLOWING, *NOTIFYING)
def serve(
    settings: Settings,
    allowed_hosts: AllowedHosts = None,
    notify: Annotated[bool, typer.Option("--notify", help="Also do the work of `statusflow notify`.")] = False,
    all_namespaces: AllNamespaces = False,
) -> None:
    from statusflow._util.tasks import together
    from statusflow.cli.running import until_stopped
    from statusflow.history.ingest.recorder import Recorder
    from statusflow.history.storage.database import Database
    from statusflow.metrics.endpoints import listening
    from statusflow.notify.metrics import NotifierMetrics
    from statusflow.notify.service import Notifier
    from statusflow.sources import open_source
    from statusflow.web import following
    from statusflow.web.app import application
    from statusflow.web.http import access, access_file
    from statusflow.web.server_state import ServerState

    settings, token = widened(settings, all_namespaces), access.token_of(settings)
    rules = access_file.read(settings, token)
    # Whoever opens the server to a network reaches it by names that we cannot know.
    is_local = is_loopback(settings.host)
    hosts = allowed_hosts or ([] if is_local else [access.ANY_HOST])
    port = settings.port_or(DEFAULT_PORT)
    if settings.alertmanagers and not notify:
        say("statusflow: without --notify, serve sends nothing to Alertmanager")
    place = settings.history and settings.history.get_secret_value()
    database = Database.open(place, create=True, may_defer=True) if place else Database.in_memory()

    async def work() -> None:
        state, recorder = ServerState(), Recorder(database, settings.history_retention)
        notifier = Notifier(settings, state) if notify else None
        source = open_source(settings)
        await source.check_reachable()
        metrics = [*source.metrics(), *([NotifierMetrics(notifier)] if notifier else [])]
        app = application(state, recorder, token, hosts, settings, metrics, rules=rules)
        async with listening(app, settings.host, port) as url:
            if notifier and is_local:
                notifier.link_to(url)
            await together(following.follow(source, state, recorder), *([notifier.run()] if notifier else []))

    with closing(database):
        until_stopped(work())
