"""Where the results go: the receivers of `notify`, and the history's database."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import closing

from statusflow.doctor.findings import CheckResult, ok, problem, skipped
from statusflow.errors import StatusflowError, UsageError
from statusflow.history.coverage import StoredCoverage
from statusflow.history.storage.database import Database
from statusflow.model.times import whole_seconds
from statusflow.notify import config, receivers
from statusflow.settings import Settings


async def check_receivers(settings: Settings) -> AsyncIterator[CheckResult]:
    configured = config.load(settings)
    if not configured.receivers:
        yield skipped("none is set up, so nobody is notified of incidents")
    for receiver in configured.receivers:
        try:
            receivers.make(receiver)
        except UsageError as error:
            yield problem(str(error), "Correct it where `notify` runs: its settings are in docs/reference/notify.md")
        else:
            yield ok(f"{receiver.name} has all its settings. `statusflow notify --test` sends it a sample")


async def check_history(settings: Settings) -> AsyncIterator[CheckResult]:
    if not settings.history:
        yield skipped("no database is named")
        return
    try:
        yield ok(await asyncio.to_thread(_extent, settings.history.get_secret_value()))
    except StatusflowError as error:
        yield problem(str(error), "Check --history and the database's login. `statusflow serve` creates the tables")


def _extent(place: str) -> str:
    with closing(Database.open(place)) as database, database.reading() as connection:
        until = StoredCoverage(connection).described(0, 0).until
        return f"{database.name} {f'goes up to {whole_seconds(until)}' if until else 'is empty'}"
