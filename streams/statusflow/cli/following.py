"""Keeps a read model up to date for a command that runs for ever, from Kafka or with --direct."""

from statusflow.kafka.connection import check_reachable
from statusflow.settings import Settings
from statusflow.view import from_kafka
from statusflow.view.read_model import ReadModel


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
