"""Tracks which topics hold the table, in which format, and with how many partitions.

Rows hold offsets, so neither can be changed in place: the table moves to a new generation of topics. Each step of that
adds a marker to the `generations` topic. Several processes may take the same step at once, and the first marker counts.
"""

import itertools
import logging
import uuid
from dataclasses import dataclass, replace
from enum import IntEnum

import msgspec
from aiokafka import errors

from statusflow.engine.state import formats
from statusflow.errors import BrokerError
from statusflow.kafka import sending, topics
from statusflow.kafka.batches import place_of
from statusflow.kafka.follower import Follower
from statusflow.kafka.sending import Outgoing
from statusflow.kafka.topics import FIRST_MARKED, FIRST_NEW, TopicDescription, TopicError, Topics
from statusflow.settings import Settings
from statusflow.worker.changelog import contents
from statusflow.worker.changelog.layout import Layout

log = logging.getLogger(__name__)


class Stage(IntEnum):
    REQUESTED = 1
    SEALED = 2
    """No worker can use the source any more, and `Marker.seal` says what it held."""
    READY = 3


class Seal(msgspec.Struct):
    """The state of the source when it was sealed. All converting processes use it, so they write the same rows."""

    time: float
    changelog_ends: dict[int, int]
    facts_ends: dict[int, int]
    facts_commits: dict[int, int]
    input_offsets: dict[int, int]
    """The group's commits on the inputs, by origin."""


class Marker(msgspec.Struct, omit_defaults=True):
    """One step in the life of a generation. It is stored as JSON, so a new field needs a default."""

    generation: int
    format: int
    stage: Stage
    partitions: int
    current_partitions: int
    """The number of partitions of `current` that are in use. It is fixed, so no key moves if that topic grows."""
    source: int | None = None
    """The generation that this one is converted from."""
    seal: Seal | None = None
    abandoned: bool = False
    """An earlier release began this generation and did not finish it. Its source goes into the next one instead."""

    @property
    def is_whole(self) -> bool:
        """Returns whether this generation's topics hold the whole table."""
        return self.stage is Stage.READY and not self.abandoned

    @property
    def is_outdated(self) -> bool:
        """Returns whether this release's workers can neither use this generation nor finish it."""
        return self.format < formats.FORMAT or self.abandoned

    def as_abandoned(self) -> "Marker":
        """Returns the marker that abandons this generation.

        Release 0.2 ignores the markers of later generations until this one is READY, and would keep converting. So the
        marker says READY and has the current format, which makes that release stop.
        """
        return msgspec.structs.replace(self, format=formats.FORMAT, stage=Stage.READY, abandoned=True)

    def source_topics(self, prefix: str) -> Topics:
        return Topics(prefix, self.source or 1)


@dataclass(frozen=True)
class Generation:
    """A marker, with the topics that were found for it."""

    marker: Marker
    names: Topics
    found: dict[str, TopicDescription]
    outdated: Marker | None = None
    """The marker that still counts, if `marker` is not stored yet. Until it is, the earlier release can go on."""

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
    if found and found.format > formats.FORMAT:
        raise formats.FormatError(
            f"the table has format version {found.format}, and this release reads {formats.FORMAT}. "
            "Run the release that wrote it, or a newer one"
        )
    return found


def _follows(marker: Marker, last: Marker) -> bool:
    if marker.generation == last.generation:
        return marker.stage > last.stage
    if last.abandoned:
        return marker.generation > last.generation and marker.source == last.source
    return last.stage is Stage.READY and marker.source == last.generation


async def propose(settings: Settings, marker: Marker) -> Marker:
    """Writes a marker, and returns the one that counts. That is another process's marker if it was quicker."""
    outgoing = Outgoing()
    # Each marker has its own key, so that compaction keeps them all.
    outgoing.add(Topics(settings.prefix).generations, 0, uuid.uuid4().hex.encode(), msgspec.json.encode(marker))
    async with sending.sender(settings) as sender:
        await sender.deliver(outgoing)
    return await latest(settings) or marker


async def request_after(settings: Settings, present: Marker, partitions: int) -> Marker:
    """Returns the marker that would start converting the table into the next generation, in the current format.

    An interrupted repartition may have left topics of another size. Their generation numbers are skipped.
    """
    existing = await topics.existing(settings)
    number = next(
        number
        for number in itertools.count(present.generation + 1)
        if all(existing.get(name, partitions) == partitions for name in Topics(settings.prefix, number).of_table)
    )
    request = Marker(
        number, formats.FORMAT, Stage.REQUESTED, partitions, present.current_partitions, present.generation
    )
    if not present.is_whole:
        request.source, request.seal = present.source, present.seal
        request.stage = Stage.SEALED if present.seal else Stage.REQUESTED
    return request


async def with_topics(settings: Settings, marker: Marker, *, create: bool = True, for_all: bool = False) -> Generation:
    """Finds or creates the topics that today's workers are to use. After an outdated marker they are the next ones.

    `for_all` adds those that only other commands need. A check accepts that the topic of `notify` is missing, since
    many installations never run it.
    """
    if not marker.is_outdated:
        return await _with_own_topics(settings, marker, create=create, for_all=for_all)
    request = await request_after(settings, marker, marker.partitions)
    return replace(await _with_own_topics(settings, request, create=create, for_all=for_all), outdated=marker)


async def _with_own_topics(settings: Settings, marker: Marker, *, create: bool, for_all: bool) -> Generation:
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


async def inspect(settings: Settings, *, create: bool) -> Generation:
    """Finds the generation for an administrator, who may create topics but perhaps not read or write them."""
    return await with_topics(settings, await _marker_to_inspect(settings), create=create, for_all=True)


async def in_use(settings: Settings) -> Generation:
    """Returns the generation that the markers name, even if it has an earlier format. It creates nothing."""
    return await _with_own_topics(settings, await _marker_to_inspect(settings), create=False, for_all=False)


def likely_topics(settings: Settings, existing: dict[str, int]) -> Topics:
    """Guesses the generation from the topics' names, for a user who may not be allowed to read the markers."""
    return Topics(settings.prefix, max(numbers(settings, existing), default=FIRST_NEW))


def numbers(settings: Settings, existing: dict[str, int]) -> list[int]:
    """Returns the numbers of the generations whose changelog exists, in rising order."""
    ends = {int(end) for name in existing if (end := name.rpartition(".")[2]).isdecimal()}
    return sorted(n for n in ends if n >= FIRST_MARKED and Topics(settings.prefix, n).changelog in existing)


async def _marker_to_inspect(settings: Settings) -> Marker:
    try:
        marker, _ = await _stored_or_first(settings)
        await _log_other_generations(settings, marker)
    except BrokerError as error:
        if not isinstance(error.__cause__, errors.TopicAuthorizationFailedError):
            raise
        log.warning(
            "This user may not read the markers, so only a worker can tell if the table was grown by hand, "
            "or needs another pair of topics for an upgrade"
        )
        existing = await topics.existing(settings)
        marker = _first_marker(settings, existing, max(numbers(settings, existing), default=None))
    return marker


async def _log_other_generations(settings: Settings, marker: Marker) -> None:
    needed, existing = {marker.generation}, await topics.existing(settings)
    if marker.is_outdated:
        marker = await request_after(settings, marker, marker.partitions)
    if marker.stage is not Stage.READY:
        source = marker.source_topics(settings.prefix)
        needed |= {source.generation, marker.generation}
        log.warning(
            "The table has yet to be converted into %s and %s, with %d partitions, which `statusflow run` does. "
            "Until then, keep %s and %s",
            *Topics(settings.prefix, marker.generation).of_table,
            marker.partitions,
            *source.of_table,
        )
    for number in sorted({1, *numbers(settings, existing)} - needed):
        if (names := Topics(settings.prefix, number)).changelog in existing:
            log.info("%s", no_longer_used(names))


async def _stored_or_first(settings: Settings) -> tuple[Marker, bool]:
    existing = await topics.existing(settings)
    tables = [Topics(settings.prefix, number) for number in numbers(settings, existing)]
    # This is checked before the markers are read. If rows exist by then, so does the marker of their writer.
    written = await contents.not_empty(settings, (name for names in tables for name in names.of_table), existing)
    if Topics(settings.prefix).generations in await topics.existing(settings) and (stored := await latest(settings)):
        return stored, True
    return await _marker_from_contents(settings, existing, tables, written), False


async def _marker_from_contents(
    settings: Settings, existing: dict[str, int], tables: list[Topics], written: set[str]
) -> Marker:
    """Builds a marker from the topics' contents, for a new installation or after the markers were deleted."""
    with_rows = [names for names in tables if names.changelog in written]
    # A conversion may write facts before its first row, so facts alone count only where there is nothing to convert.
    with_facts = [] if _has_unnumbered_table(settings, existing) else [n for n in tables if n.facts in written]
    if not (candidates := with_rows or with_facts[:1]):
        # Today's code never starts with generation 2, so release 0.2 made those topics, and may be using them.
        is_of_0_2 = [names.generation for names in tables[:1]] == [FIRST_MARKED]
        is_empty_table = is_of_0_2 and not _has_unnumbered_table(settings, existing)
        return _first_marker(settings, existing, FIRST_MARKED if is_empty_table else None)

    *earlier, newest = candidates
    found, marker = await contents.read(settings, newest, written), _first_marker(settings, existing, newest.generation)
    marker.format = found.format or marker.format
    if found.is_half_converted:
        whole = [n.generation for n in earlier if not (await contents.read(settings, n, written)).is_half_converted]
        marker.stage, marker.source = Stage.REQUESTED, max(whole, default=1)
    elif found.is_sealed:
        return await request_after(settings, marker, marker.partitions)
    return marker


def _first_marker(settings: Settings, existing: dict[str, int], number: int | None) -> Marker:
    """Makes a marker from the topics' names. Without a `number` it is for a new installation or one of 0.1."""
    names, released = Topics(settings.prefix, number or FIRST_NEW), Topics(settings.prefix, 1)
    counts = [existing[name] for name in (*names.of_table, *released.of_table, names.current) if name in existing]
    partitions = counts[0] if counts else settings.partitions or topics.DEFAULT_PARTITIONS
    upgrading = number is None and _has_unnumbered_table(settings, existing)
    return Marker(
        generation=names.generation,
        format=contents.FIRST_MARKED_FORMAT if number == FIRST_MARKED else formats.FORMAT,
        stage=Stage.REQUESTED if upgrading else Stage.READY,
        partitions=partitions,
        current_partitions=existing.get(names.current, partitions),
        source=released.generation if upgrading else None,
    )


def _has_unnumbered_table(settings: Settings, existing: dict[str, int]) -> bool:
    return any(name in existing for name in Topics(settings.prefix, 1).of_table)
