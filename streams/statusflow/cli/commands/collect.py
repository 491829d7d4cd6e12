import atexit
from typing import Annotated

import typer

from statusflow.cli.options import CLUSTERS, CONNECTION, NEW_TOPICS, with_settings
from statusflow.settings import Settings

DEFAULT_PORT = 6067

AllNamespaces = Annotated[
    bool, typer.Option("--all-namespaces", "-A", help="Watch all namespaces, even if a flag or a setting names some.")
]


def widened(settings: Settings, all_namespaces: bool) -> Settings:
    """As in kubectl, -A wins over -n."""
    return settings.model_copy(update={"namespaces": []}) if all_namespaces else settings


@with_settings(*CLUSTERS, "cluster", "replace_cluster", "rules", "host", "port", *CONNECTION, *NEW_TOPICS)
def collect(settings: Settings, all_namespaces: AllNamespaces = False) -> None:
    from statusflow import custom_rules
    from statusflow._util.restarting import restart
    from statusflow.cli.running import until_stopped
    from statusflow.collector.systems import watches_for
    from statusflow.collector.to_kafka import Collector
    from statusflow.kafka.topic_watch import TopicChanged
    from statusflow.metrics.collector import application
    from statusflow.metrics.endpoints import listening

    # This handler is registered first so that it runs last, after the client library has removed its copies of keys.
    changes: list[TopicChanged] = []
    atexit.register(lambda: changes and restart(changes[0]))
    source = watches_for(widened(settings, all_namespaces), custom_rules.load(settings.rules))
    collector = Collector(settings, source)

    async def work() -> None:
        app = application(source.states, collector, lambda: len(source.inventory), source.lookup_counts)
        async with listening(app, settings.host, settings.port_or(DEFAULT_PORT)):
            await collector.run()

    try:
        until_stopped(work())
    except TopicChanged as change:
        changes.append(change)
