"""Checks the Kafka login, the topics and their ACLs, the workers, and when each cluster was last heard."""

import time
from collections.abc import AsyncIterator, Iterator

from aiokafka import TopicPartition
from aiokafka.errors import KafkaError

from statusflow._util import retries
from statusflow.doctor import acls, cluster_names
from statusflow.doctor.findings import CheckResult, ok, problem, skipped, warning
from statusflow.errors import BrokerError
from statusflow.kafka import connection, topics
from statusflow.kafka.offsets import Offsets
from statusflow.records.filters import Filter
from statusflow.records.text import wording
from statusflow.settings import Settings
from statusflow.sources import kafka_topics
from statusflow.worker.changelog import generations
from statusflow.worker.changelog.generations import Generation, Stage

LAG_RECORDS = 10_000
"""The shipped alert has the same threshold."""
_REJECTED_SECONDS = 3600
_COORDINATOR_SECONDS = 15


async def check(settings: Settings) -> AsyncIterator[CheckResult]:
    if settings.direct:
        yield skipped("--direct needs no Kafka")
        return
    try:
        await connection.check_reachable(settings)
    except BrokerError as error:
        yield problem(str(error), "Correct Kafka's address or login. If you run without Kafka, give --direct")
        return
    yield ok(f"logged in to {','.join(settings.bootstrap_servers)}")

    existing = await topics.existing(settings)
    names = generations.likely_topics(settings, existing)
    async with connection.admin(settings) as admin:
        granted = await acls.allowed(admin, [*names.configs(), *settings.inputs])
    for finding in _check_acls(settings, names, granted):
        yield finding

    looking = {acls.Operation.Read, acls.Operation.DescribeConfigs}
    if acls.lacking(dict.fromkeys(acls.needs(names, ())["run"], looking), granted):
        yield skipped("this user may not read all topics and their settings, so they and the workers are not checked")
    else:
        async for finding in _check_table(settings):
            yield finding
    for name in (names.inventory, names.notify):  # no worker needs them, and their commands make them
        if name in existing and not acls.lacking({name: {acls.Operation.DescribeConfigs}}, granted):
            try:
                await topics.ensure(settings, name, create=False)
            except topics.TopicError as error:
                yield _as_problem(error)
    if names.current in existing and not acls.lacking({names.current: {acls.Operation.Read}}, granted):
        async for finding in _check_clusters(settings):
            yield finding
    if names.inventory in existing and not acls.lacking({names.inventory: {acls.Operation.Read}}, granted):
        async for finding in cluster_names.check(settings):
            yield finding


def _as_problem(error: topics.TopicError) -> CheckResult:
    cause, _, remedy = str(error).partition(". ")  # each of these errors ends in its remedy
    return problem(cause, remedy)


def _check_acls(settings: Settings, names: topics.Topics, granted: acls.Needs) -> Iterator[CheckResult]:
    by_command = {
        command: acls.lacking(needed, granted) for command, needed in acls.needs(names, settings.inputs).items()
    }
    if granted and (able := [command for command, lacks in by_command.items() if not lacks]):
        yield ok(f"the topics' ACLs let this user do {', '.join(able)}")
    # A separate user for each command is good practice, so it is a problem only if this user can run no command.
    finding = problem if all(by_command.values()) else warning
    for command, lacks in by_command.items():
        if lacks:
            operations = [operation.name for operation in sorted(set().union(*lacks.values()))]
            remedy = (
                f"If it should: kafka-acls.sh --bootstrap-server {settings.bootstrap_servers[0]} --add "
                f"--allow-principal User:{settings.sasl_username or 'NAME'} "
                + " ".join([*(f"--operation {name}" for name in operations), *(f"--topic {name}" for name in lacks)])
            )
            text = f"this user cannot do {command}: it lacks {', '.join(operations)} on {', '.join(lacks)}"
            yield finding(text, remedy)


async def _check_table(settings: Settings) -> AsyncIterator[CheckResult]:
    try:
        generation = await generations.in_use(settings)
        generation.check(settings.partitions)
        inputs = await topics.partition_counts(settings, generation.names.events, *settings.inputs)
    except topics.TopicError as error:
        yield _as_problem(error)
        yield skipped("the workers are not checked until that is fixed")
        return
    yield ok(
        f"{len(generation.found)} topics are as they must be; the table has {generation.marker.partitions} partitions"
    )
    for risk in topics.risks(generation.names, generation.found):
        yield warning(risk, "Change it with kafka-configs.sh --alter, if your Kafka lets you")
    if generation.marker.is_outdated:
        yield warning(
            "the table has the format of an earlier release",
            "Replace the workers, which convert it. If they may not create topics, run `statusflow topics` first",
        )
    elif generation.marker.stage is not Stage.READY:
        yield warning("the table has yet to be converted", "Stop the outdated workers, and start `statusflow run`")
    async for finding in _check_workers(settings, generation, inputs):
        yield finding


async def _check_workers(
    settings: Settings, generation: Generation, inputs: dict[str, int]
) -> AsyncIterator[CheckResult]:
    names = generation.names
    counts = inputs | {names.facts: generation.marker.partitions}
    partitions = [TopicPartition(name, number) for name, count in counts.items() for number in range(count)]
    try:
        async with Offsets.connect(settings) as offsets:
            members, committed = await _group(offsets)
            beginnings, ends = await offsets.beginnings(partitions), await offsets.ends(partitions)
            rejected = await offsets.count_since(TopicPartition(names.dead_letters, 0), time.time() - _REJECTED_SECONDS)
    except BrokerError as error:
        if not connection.is_refusal(error.__cause__):
            raise
        remedy = f"A worker needs Read on it: kafka-acls.sh --add --operation Read --group {settings.prefix}"
        yield warning(f"this user may not see the group {settings.prefix}, so the workers are not checked", remedy)
        return

    lag = sum(ends[where] - max(committed.get(where, 0), beginnings[where]) for where in partitions)
    state = f"workers: {members}; records that wait: {max(lag, 0):,}"
    if not members:
        yield problem(state, "Start `statusflow run`. If one keeps ending, its last line says why")
    elif lag > LAG_RECORDS:
        yield warning(state, "If that does not fall, start more workers, up to one for each partition")
    else:
        yield ok(state)
    if gone := sum(max(0, beginnings[where] - committed[where]) for where in partitions if where in committed):
        yield problem(
            f"{gone:,} records expired unread", "Start the workers, then restart `collect` or feed a fresh list"
        )
    if rejected:
        yield warning(f"input rejected in the last hour: {rejected:,}", f"{names.dead_letters} has each one's reason")


async def _group(offsets: Offsets) -> tuple[int, dict[TopicPartition, int]]:
    """Gives the group's members and commits. A Kafka that has had no group yet first needs time to set them up."""
    deadline = time.monotonic() + _COORDINATOR_SECONDS

    async def ask() -> tuple[int, dict[TopicPartition, int]]:
        return await offsets.members(), await offsets.committed()

    def is_worth_waiting(error: BaseException) -> bool:
        return isinstance(error, KafkaError) and error.retriable and time.monotonic() < deadline

    return await retries.until_done(ask, outlast=is_worth_waiting, pause=0.5)


async def _check_clusters(settings: Settings) -> AsyncIterator[CheckResult]:
    model, now = await kafka_topics.read(settings, Filter()), time.time()
    if not (ages := model.freshness.ages(model.roots(), now, settings.stale_after)):
        yield problem("no cluster has been heard of", "Start `statusflow collect`, or feed events, with this --prefix")
    for age in ages:
        when = f"{wording.spoken(now - age.heard)} ago" if age.heard else "at an unknown time"
        heard = f"{age.cluster} was last heard {when}"
        if not age.warning:
            yield ok(heard)
        elif model.freshness.workers_warning(now, settings.stale_after):
            yield problem(f"{heard}: {age.warning}", "Look at each worker's /readyz and log")
        else:
            remedy = "Run doctor where its `collect` runs. Retire a cluster that is gone: docs/operate/clusters.md"
            yield problem(f"{heard}: {age.warning}", remedy)
