"""The topics: their names, the settings that they are made with, and what makes an existing one unusable."""

import asyncio
import logging
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from aiokafka import errors
from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType
from aiokafka.protocol.metadata import MetadataRequest

from statusflow.kafka import connection, creating
from statusflow.kafka.creating import TopicError as TopicError
from statusflow.kafka.creating import TopicPlan
from statusflow.settings import Settings

DEFAULT_PARTITIONS = 8
DEFAULT_MAX_BYTES = 10**6
"""No record of a worker is larger. It is just under Kafka's default limit."""
FIRST_MARKED = 2
"""The first generation of the table that has a marker, and its number in the names of its topics."""
FIRST_NEW = 3
"""The generation with which a new installation starts.

An upgrade from either earlier release usually ends in the same one. So one list of topics and ACLs serves all three.
"""

log = logging.getLogger(__name__)

_HOUR_MS = 3_600_000
_STREAM = {"cleanup.policy": "delete"}
_COMPACTED = {"cleanup.policy": "compact", "segment.ms": str(_HOUR_MS)}
# Compaction keeps the last write, which may be a frozen worker's stale one. The lag leaves time to repair that.
_REPAIRABLE = {**_COMPACTED, "min.compaction.lag.ms": str(_HOUR_MS)}
# These hold text of a size that the cluster chooses. All else fits Kafka's default limit.
_WHOLE_OBJECTS = {"max.message.bytes": str(connection.MAX_RECORD_BYTES)}


class MissingTopic(TopicError):
    """Kafka answers, but the topic does not exist or this user may not see it."""


class Topics:
    def __init__(self, prefix: str, generation: int = FIRST_NEW) -> None:
        """Only `facts` and `changelog` depend on the table's generation."""
        suffix = f".{generation}" if generation >= FIRST_MARKED else ""
        self.generation = generation
        self.events = f"{prefix}.events"
        self.facts = f"{prefix}.facts{suffix}"
        self.changelog = f"{prefix}.changelog{suffix}"
        self.generations = f"{prefix}.generations"
        self.changes = f"{prefix}.changes"
        self.current = f"{prefix}.current"
        self.revisions = f"{prefix}.revisions"
        self.freshness = f"{prefix}.freshness"
        self.actions = f"{prefix}.actions"
        self.metrics = f"{prefix}.metrics"
        self.dead_letters = f"{prefix}.dead-letters"
        self.inventory = f"{prefix}.inventory"
        self.notify = f"{prefix}.notify"

    @property
    def of_table(self) -> tuple[str, str]:
        """Gives the facts topic and the changelog. A shard has the same partition number in both."""
        return self.facts, self.changelog

    def configs(self) -> dict[str, dict[str, str]]:
        return {
            self.events: {**_STREAM, "message.timestamp.type": "LogAppendTime", **_WHOLE_OBJECTS},
            self.facts: _STREAM,
            self.changelog: _REPAIRABLE,
            self.changes: _STREAM,
            self.current: _REPAIRABLE,
            self.revisions: _STREAM,
            self.freshness: _COMPACTED,
            self.actions: _STREAM,
            self.metrics: _STREAM,
            self.dead_letters: _STREAM,
            self.inventory: _COMPACTED | _WHOLE_OBJECTS,
            self.generations: _COMPACTED,
            self.notify: _COMPACTED,
        }


@dataclass(frozen=True)
class TopicDescription:
    partitions: int
    replication: int
    config: Mapping[str, str] = field(default_factory=dict)
    """A managed Kafka may leave any setting out."""
    created: bool = False

    @property
    def max_bytes(self) -> int:
        """Gives the size limit, which applies to a record and to a batch of records alike."""
        return min(int(self.config.get("max.message.bytes", DEFAULT_MAX_BYTES)), connection.MAX_RECORD_BYTES)


async def ensure(
    settings: Settings,
    *names: str,
    create: bool = True,
    topics: Topics | None = None,
    counts: Mapping[str, int] | None = None,
) -> dict[str, TopicDescription]:
    """Creates those of `names` that are missing, and refuses any that is wrong. `counts` are for new ones."""
    topics = topics or Topics(settings.prefix)
    wanted = [name for name in topics.configs() if name in names]
    async with connection.admin(settings) as admin:
        found = await _describe(admin, wanted)
        _check(settings, topics, found)
        if missing := [name for name in wanted if name not in found]:
            if not create:
                raise TopicError(
                    f"missing: {', '.join(missing)}. Check --prefix, or create them with `statusflow topics`"
                )
            replication = settings.replication or min(3, len((await admin.describe_cluster())["brokers"]))
            await creating.create(admin, plans(settings, topics, missing, replication, counts or {}))
            found = await _await_leaders(admin, wanted)
            # Another process may have been quicker, with other settings.
            _check(settings, topics, found)
    return {
        name: TopicDescription(found[name].partitions, found[name].replication, found[name].config, name in missing)
        for name in wanted
    }


async def existing(settings: Settings) -> dict[str, int]:
    """Counts the partitions of each topic under the prefix."""
    async with connection.admin(settings) as admin:
        found = await partitions_of(admin, None)
    return {name: len(partitions) for name, partitions in found.items() if name.startswith(f"{settings.prefix}.")}


async def partition_counts(settings: Settings, *names: str) -> dict[str, int]:
    """Counts the partitions of these topics, and raises `MissingTopic` for one that does not exist."""
    async with connection.admin(settings) as admin:
        found = await partitions_of(admin, list(names))
    if missing := [name for name in names if name not in found]:
        ours = missing[0] in Topics(settings.prefix).configs()
        remedy = (
            "Check --prefix, or start `statusflow run`, which creates it" if ours else "Create it, or check --input"
        )
        raise MissingTopic(f"the topic {missing[0]} does not exist, or this user may not see it. {remedy}")
    return {name: len(found[name]) for name in names}


async def partitions_of(admin: AIOKafkaAdminClient, names: Collection[str] | None) -> dict[str, list[dict[str, Any]]]:
    # `describe_topics` would make a broker with auto.create.topics.enable create them, with the wrong settings.
    request = MetadataRequest(None if names is None else list(names), allow_auto_topic_creation=False)
    listed = (await admin._send_request(request)).to_object()["topics"]
    return {topic["topic"]: topic["partitions"] for topic in listed if topic["partitions"]}


async def _describe(admin: AIOKafkaAdminClient, names: list[str]) -> dict[str, TopicDescription]:
    partitions = await partitions_of(admin, names)
    found = {}
    resources = [ConfigResource(ConfigResourceType.TOPIC, name) for name in partitions]
    for response in await admin.describe_configs(resources) if resources else ():
        for code, _, _, name, entries in response.resources:
            if code == errors.UnknownTopicOrPartitionError.errno:
                continue  # just created, and this broker has yet to hear of it
            if code:
                raise errors.for_code(code)(name)
            config = {entry[0]: entry[1] for entry in entries if entry[1] is not None}
            found[name] = TopicDescription(len(partitions[name]), len(partitions[name][0]["replicas"]), config)
    return found


def plans(
    settings: Settings, topics: Topics, names: Iterable[str], replication: int, counts: Mapping[str, int]
) -> list[TopicPlan]:
    table = settings.partitions or DEFAULT_PARTITIONS
    single = (
        topics.metrics,
        topics.dead_letters,
        topics.inventory,
        topics.generations,
        topics.notify,
        topics.freshness,
    )
    counts = {topics.events: settings.input_partitions or table, **dict.fromkeys(single, 1), **counts}
    shared = {"min.insync.replicas": "2" if replication > 2 else "1"}
    return [TopicPlan(name, counts.get(name, table), replication, topics.configs()[name] | shared) for name in names]


async def _await_leaders(admin: AIOKafkaAdminClient, names: list[str]) -> dict[str, TopicDescription]:
    for _ in range(150):
        found = await _describe(admin, names)
        if len(found) == len(names):
            return found
        await asyncio.sleep(0.1)
    raise TopicError(f"{', '.join(set(names) - set(found))} did not appear after being created")


def _check(settings: Settings, topics: Topics, found: dict[str, TopicDescription]) -> None:
    problems = []
    for name, topic in found.items():
        wanted = topics.configs()[name]["cleanup.policy"]
        policy = topic.config.get("cleanup.policy", wanted)
        # Only the latest message of a partition matters in `metrics`, so either policy will do.
        if policy != wanted and name != topics.metrics:
            harm = "would lose rows as they age" if wanted == "compact" else "would lose all but a key's last record"
            problems.append(
                f"{name} has cleanup.policy={policy} and {harm}. Run: kafka-configs.sh --bootstrap-server "
                f"{settings.bootstrap_servers[0]} --alter --topic {name} --add-config cleanup.policy={wanted}"
            )
    if problems:
        raise TopicError("; ".join(problems))


def risks(topics: Topics, found: dict[str, TopicDescription]) -> list[str]:
    """Describes the topic settings that usually work, but can fail in rare cases. Someone else made those topics."""
    lines = []
    if untold := [name for name, topic in found.items() if "cleanup.policy" not in topic.config]:
        lines.append(f"Kafka does not tell the cleanup.policy of {', '.join(untold)}: compare with `topics --print`")
    for name in (topics.changelog, topics.current):
        if int(found[name].config.get("min.compaction.lag.ms", _HOUR_MS)) < _HOUR_MS:
            lines.append(f"{name}: set min.compaction.lag.ms={_HOUR_MS}, or a frozen worker's stale write can win")
    for name in (*topics.of_table, topics.current, topics.changes, topics.revisions):
        if found[name].max_bytes < DEFAULT_MAX_BYTES:
            lines.append(f"{name}: set max.message.bytes={DEFAULT_MAX_BYTES}, or a very large root stops the worker")
    return lines


def warn_of_risks(topics: Topics, found: dict[str, TopicDescription]) -> None:
    for line in risks(topics, found):
        log.warning("%s", line)
