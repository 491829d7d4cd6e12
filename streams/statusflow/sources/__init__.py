"""Where records are read from: Kafka, a cluster (`--direct`) or the history.

`interface` says what a source can do, and each `from_*` module implements it. `open_source` is the only place that
chooses among them. It imports only the one that it chooses, because each brings a large client library with it.
"""

from typing import overload

from statusflow.settings import Settings
from statusflow.sources.interface import LiveSource, RecordSource


@overload
def open_source(settings: Settings) -> LiveSource: ...
@overload
def open_source(settings: Settings, at: float | None, history: str | None) -> RecordSource: ...
def open_source(settings: Settings, at: float | None = None, history: str | None = None) -> RecordSource:
    """`at` and `history` are the flags of those names. Either asks for the history, and otherwise `direct` decides."""
    if history or at is not None:
        from statusflow.sources.from_history import HistorySource

        return HistorySource(settings, history, at)
    if settings.direct:
        from statusflow.sources.from_cluster import ClusterSource

        return ClusterSource(settings)
    from statusflow.sources.from_kafka import KafkaSource

    return KafkaSource(settings)
