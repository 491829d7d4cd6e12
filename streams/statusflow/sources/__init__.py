"""Where records are read from: Kafka, a cluster (`--direct`), the history or a running `serve`.

`interface` says what a source can do, and each `from_*` module implements it. Only the functions here choose among
them. They import only the one that they choose, because each brings a large client library with it.
"""

from statusflow.settings import Settings
from statusflow.sources.interface import LiveSource, RecordSource


def open_source(settings: Settings) -> LiveSource:
    if settings.direct:
        from statusflow.sources.from_cluster import ClusterSource

        return ClusterSource(settings)
    from statusflow.sources.from_kafka import KafkaSource

    return KafkaSource(settings)


def open_for_questions(settings: Settings, at: float | None, history: str | None) -> RecordSource:
    """`at` and `history` are the flags of those names, and either asks for the history.

    A server answers for the present too, if it is the only source that the settings name.
    """
    if history or at is not None:
        from statusflow.sources.from_history import HistorySource

        return HistorySource(settings, history, at)
    if settings.server and not (settings.direct or settings.model_fields_set & {"bootstrap_servers", "prefix"}):
        from statusflow.sources.from_server import ServerSource

        return ServerSource(settings)
    return open_source(settings)
