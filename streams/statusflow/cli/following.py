"""Keeps a read model up to date for a command that runs for ever, from Kafka or with --direct."""

from statusflow.kafka.connection import check_reachable
from statusflow.records.read_model import ReadModel
from statusflow.records.sources import from_kafka
from statusflow.settings import Settings


async def check_source(settings: Settings) -> None:
    """Later trouble is waited out. Trouble at the start is far more likely a wrong address or password."""
    if not settings.direct:
        await check_reachable(settings)


async def follow_records(settings: Settings, model: ReadModel) -> None:
    if settings.direct:
        from statusflow import direct

        await direct.follow(settings, model)
    else:
        await from_kafka.keep_trying(model, lambda: from_kafka.follow(settings, model))
