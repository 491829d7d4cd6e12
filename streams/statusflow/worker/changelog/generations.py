"""Which topics hold the table, and in which format and how many partitions.

Rows hold offsets, so neither can be changed in place: the table moves to a new generation of topics. Each step of that
adds a marker to the `generations` topic. Several processes may take the same step at once, and the first marker counts.
"""

import logging
import uuid
from dataclasses import dataclass
from enum import IntEnum

import msgspec
from aiokafka import TopicPartition, errors

from statusflow.engine.state import formats
from statusflow.engine.state.rows import CHECKPOINT_KEY
from statusflow.errors import BrokerError
from statusflow.kafka import connection, sending, topics
from statusflow.kafka.batches import place_of
from statusflow.kafka.follower import Follower
from statusflow.kafka.sending import Outgoing
from statusflow.kafka.topics import FIRST_MARKED, TopicDescription, TopicError, Topics
from statusflow.settings import Settings
from statusflow.worker.changelog.layout import Layout
from statusflow.worker.changelog.recovery import stored_offset

log = logging.getLogger(__name__)


class Stage(IntEnum):
    REQUESTED = 1
    SEALED = 2
    """No worker can use the source any more, and `Marker.seal` says what it held."""
    READY = 3


class Seal(msgspec.Struct):
    """The state of the source when it was sealed. Every process that converts it uses this, so all write the same."""

    time: float
    changelog_ends: dict[int, int]
    facts_ends: dict[int, int]
    facts_commits: dict[int, int]
    input_offsets: dict[int, int]
    """The group's commits on the inputs, by origin."""


class Marker(msgspec.Struct, omit_defaults=True):
    """It is stored as JSON, so a new field needs a default."""

    generation: int
    format: int
    stage: Stage
    partitions: int
    current_partitions: int
    """Over how many partitions of `current` the records are spread, so that no key moves if that topic grows."""
    source: int | None = None
    """The generation that this one is converted from."""
    seal: Seal | None = None

    def source_topics(self, prefix: str) -> Topics:
        return Topics(prefix, self.source or 1)


@dataclass(frozen=True)
class Generation:
    """A marker, with the topics that were found for it."""

    marker: Marker
    names: Topics
    found: dict[str, TopicDescription]

    @property
    def layout(self) -> Layout:
        names, count = self.names, {name: topic.partitions for name, topic in self.found.items()}
        return Layout(
            names,
            partitions=self.marker.partitions,
            current=min(self.marker.current_partitions, count[names.current]),
            changes=count[names.changes],
            revisions=count[names.revisions],
            actions=count[names.actions],
            metrics=count[names.metrics],
        )

    @property
    def max_batch_bytes(self) -> int:
        return min(topic.max_bytes for topic in self.found.values())

    @property
    def partition_counts(self) -> dict[str, int]:
        return {name: self.found[name].partitions for name in self.names.of_table}

    def check(self, wanted: int | None) -> None:
        check_partitions(self.marker, self.partition_counts)
        if wanted not in (None, self.marker.partitions):
            raise TopicError(
                f"the setting `partitions` is {wanted}, but the table has {self.marker.partitions}. Leave it out, or "
                f"stop the workers and run `statusflow repartition --partitions {wanted}`"
            )


def check_partitions(marker: Marker, counts: dict[str, int]) -> None:
    for name, count in counts.items():
        if count != marker.partitions:
            raise TopicError(
                f"{name} has {count} partitions, but the table was made for {marker.partitions}, and its rows cannot "
                f"follow. Stop the workers and run `statusflow repartition --partitions {max(counts.values())}`"
            )


def no_longer_used(names: Topics) -> str:
    when = " once no worker of release 0.1 can start again" if names.generation < FIRST_MARKED else ""
    return f"{names.facts} and {names.changelog} are no longer used, and may be deleted{when}"


async def latest(settings: Settings) -> Marker | None:
    found: Marker | None = None
    async with Follower.open(settings, Topics(settings.prefix).generations) as follower:
        async for batch in follower.catch_up():
            for record in batch:
                try:
                    marker = msgspec.json.decode(record.value or b"", type=Marker)
                except (ValueError, RecursionError):
                    raise formats.FormatError(f"{place_of(record)}: statusflow did not write this") from None
                if found is None or _follows(marker, found):
                    found = marker
    if found and found.format != formats.FORMAT:
        raise formats.FormatError(
            f"the table has format version {found.format}, and this release reads {formats.FORMAT}. "
            "Run the release that wrote it, or a newer one"
        )
    return found


def _follows(marker: Marker, last: Marker) -> bool:
    if marker.generation == last.generation:
        return marker.stage > last.stage
    return last.stage is Stage.READY and marker.source == last.generation


async def propose(settings: Settings, marker: Marker) -> Marker:
    """Writes a marker, and gives the one that counts. That is another if some other process was quicker."""
    outgoing = Outgoing()
    # Under a key of its own, so that compaction keeps them all.
    outgoing.add(Topics(settings.prefix).generations, 0, uuid.uuid4().hex.encode(), msgspec.json.encode(marker))
    async with sending.sender(settings) as sender:
        await sender.deliver(outgoing)
    return await latest(settings) or marker


async def with_topics(settings: Settings, marker: Marker, *, create: bool = True, for_all: bool = False) -> Generation:
    """Finds or creates the marker's topics.

    `for_all` adds those that only other commands need. A check accepts that the topic of `notify` is missing, since
    many installations never run it.
    """
    names = Topics(settings.prefix, marker.generation)
    with_notify = for_all and (create or names.notify in await topics.existing(settings))
    optional = {names.inventory: for_all, names.notify: with_notify}
    wanted = [name for name in names.configs() if optional.get(name, True)]
    counts = dict.fromkeys(names.of_table, marker.partitions) | {names.current: marker.current_partitions}
    sized = settings.model_copy(update={"partitions": marker.partitions})
    return Generation(marker, names, await topics.ensure(sized, *wanted, create=create, topics=names, counts=counts))


async def find(settings: Settings) -> Generation:
    """Finds the generation for a worker, and creates missing topics and the first marker.

    The table may still have to be converted.
    """
    marker, is_stored = await _stored_or_first(settings)
    generation = await with_topics(settings, marker)
    if is_stored or (winner := await propose(settings, marker)) == marker:
        return generation
    return await with_topics(settings, winner)


async def inspect(settings: Settings, *, create: bool, for_all: bool = True) -> Generation:
    """Finds the generation for an administrator, who may create topics but perhaps not read or write them."""
    try:
        marker, _ = await _stored_or_first(settings)
        _tell_of_other_generations(settings, marker, await topics.existing(settings))
    except BrokerError as error:
        if not isinstance(error.__cause__, errors.TopicAuthorizationFailedError):
            raise
        log.warning("This user may not read the markers, so only a worker can tell if the table was grown by hand")
        existing = await topics.existing(settings)
        marker = _first_marker(settings, existing, max(_generations(settings, existing), default=None))
    return await with_topics(settings, marker, create=create, for_all=for_all)


def likely_topics(settings: Settings, existing: dict[str, int]) -> Topics:
    """Guesses the generation from the topics' names, for a user who may not be allowed to read the markers."""
    return Topics(settings.prefix, max(_generations(settings, existing), default=FIRST_MARKED))


def _tell_of_other_generations(settings: Settings, marker: Marker, existing: dict[str, int]) -> None:
    needed = {marker.generation}
    if marker.stage is not Stage.READY:
        source = marker.source_topics(settings.prefix)
        needed.add(source.generation)
        log.warning(
            "The table has yet to be converted, which `statusflow run` does. Until then, keep %s and %s",
            *source.of_table,
        )
    for number in sorted({1, *_generations(settings, existing)} - needed):
        if (names := Topics(settings.prefix, number)).changelog in existing:
            log.info("%s", no_longer_used(names))


async def _stored_or_first(settings: Settings) -> tuple[Marker, bool]:
    existing = await topics.existing(settings)
    # Before the markers are read: if rows are there by then, so is the marker of whoever wrote them.
    written = await _written(settings, existing)
    if Topics(settings.prefix).generations in await topics.existing(settings) and (stored := await latest(settings)):
        return stored, True
    marker = _first_marker(settings, existing, max(written, default=None))
    if written and await _is_half_converted(settings, Topics(settings.prefix, marker.generation)):
        marker.stage, marker.source = Stage.REQUESTED, max(written - {marker.generation}, default=1)
    return marker, False


def _first_marker(settings: Settings, existing: dict[str, int], written: int | None) -> Marker:
    """Makes the marker for a new installation, one of release 0.1, or one whose markers were deleted.

    `written` is the newest generation whose changelog holds anything.
    """
    names, released = Topics(settings.prefix, written or FIRST_MARKED), Topics(settings.prefix, 1)
    counts = [existing[name] for name in (*names.of_table, *released.of_table, names.current) if name in existing]
    partitions = counts[0] if counts else settings.partitions or topics.DEFAULT_PARTITIONS
    upgrading = written is None and any(name in existing for name in released.of_table)
    return Marker(
        generation=names.generation,
        format=formats.FORMAT,
        stage=Stage.REQUESTED if upgrading else Stage.READY,
        partitions=partitions,
        current_partitions=existing.get(names.current, partitions),
        source=released.generation if upgrading else None,
    )


def _generations(settings: Settings, existing: dict[str, int]) -> list[int]:
    numbers = {int(end) for name in existing if (end := name.rpartition(".")[2]).isdecimal()}
    return [n for n in numbers if n >= FIRST_MARKED and Topics(settings.prefix, n).changelog in existing]


async def _written(settings: Settings, existing: dict[str, int]) -> set[int]:
    changelogs = {Topics(settings.prefix, number).changelog: number for number in _generations(settings, existing)}
    if not changelogs:
        return set()
    async with connection.consumer(settings) as consumer:
        ends = await consumer.end_offsets(
            [TopicPartition(name, n) for name in changelogs for n in range(existing[name])]
        )
    return {changelogs[where.topic] for where, end in ends.items() if end}


async def _is_half_converted(settings: Settings, names: Topics) -> bool:
    """It has converted rows, but neither the checkpoint with which a conversion ends nor a row of a worker."""
    has_rows = False
    async with Follower.open(settings, names.changelog) as follower:
        async for batch in follower.catch_up():
            if any(record.key == CHECKPOINT_KEY.encode() or stored_offset(record) >= 0 for record in batch):
                return False
            has_rows = True
    return has_rows
