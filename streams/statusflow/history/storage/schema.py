"""The tables as this release has them. A change needs a migration. Times are milliseconds since the epoch."""

from enum import IntEnum

from sqlalchemy import BigInteger, Boolean, Column, Index, Integer, LargeBinary, MetaData, SmallInteger, Table, Text

VERSION = "3"
READABLE = ("1", "2", VERSION)
"""The formats that a command which only reads can take as they are."""
VERSION_TABLE = "statusflow_version"

metadata = MetaData()


class EntryForm(IntEnum):
    """What an entry stands for. Among entries of the same version, the one with the higher value came later."""

    EVENT = 0
    REVISION = 1
    """A version of the record that made no event."""
    VANISHED = 2
    """The source no longer has the root, and never reported it deleted. Such an entry has no body."""


roots = Table(
    "statusflow_roots",
    metadata,
    Column("number", BigInteger().with_variant(Integer, "sqlite"), primary_key=True, autoincrement=False),
    Column("id", Text, nullable=False),
    Column("cluster", Text, nullable=False),
    Column("api_group", Text, nullable=False),
    Column("kind", Text, nullable=False),
    Column("namespace", Text, nullable=False),
    Column("name", Text, nullable=False),
    Column("uid", Text, nullable=False),
    Column("is_part", Boolean, nullable=False),
    Column("created", BigInteger),
    Column("began", BigInteger, nullable=False),
    Column("ended", BigInteger),
)

label_sets = Table(
    "statusflow_label_sets",
    metadata,
    Column("number", BigInteger().with_variant(Integer, "sqlite"), primary_key=True, autoincrement=False),
    Column("labels", Text, nullable=False),
)

entries = Table(
    "statusflow_entries",
    metadata,
    Column("number", BigInteger().with_variant(Integer, "sqlite"), primary_key=True),
    Column("root", BigInteger, nullable=False),
    Column("time", BigInteger, nullable=False),
    Column("first_seen", BigInteger, nullable=False),
    Column("sequence", BigInteger, nullable=False),
    Column("version", BigInteger, nullable=False),
    Column("form", SmallInteger, nullable=False),
    Column("type", Text),
    Column("initial", Boolean, nullable=False),
    Column("health", Text, nullable=False),
    Column("previous_health", Text),
    Column("status", Text, nullable=False),
    Column("reason", Text, nullable=False),
    Column("available", Boolean),
    Column("gpus", BigInteger, nullable=False),
    Column("stuck", Boolean, nullable=False),
    Column("flapping", Boolean, nullable=False),
    Column("cause", Text),
    Column("cause_kind", Text),
    Column("node", Text),
    Column("infrastructure", Boolean, nullable=False),
    Column("label_set", BigInteger, nullable=False),
    Column("body", LargeBinary),
    # True if the root is in a trouble that it can share with no other. Otherwise only the body tells.
    Column("stands_alone", Boolean),
    Column("crashed", Boolean),
)
# A root's time only runs backwards after a wrong clock, which `clocks` corrects. So this is the order of its entries.
ROOT_ORDER = tuple(entries.c[name] for name in ("time", "first_seen", "sequence", "version", "form"))
Index("statusflow_entries_by_root", entries.c.root, *ROOT_ORDER, unique=True)
Index("statusflow_entries_by_time", entries.c.time)

REPORT_INDEX = "statusflow_entries_for_reports"
REPORT_INDEX_COLUMNS = (
    *("root", *(column.name for column in ROOT_ORDER), "initial", "health", "reason", "available", "gpus", "stuck"),
    *("flapping", "cause", "cause_kind", "node", "infrastructure", "label_set", "stands_alone"),
)
"""All that a report reads, so that SQLite finds a root's entries side by side and never passes over a body.

This index is no part of the format, because a full volume may have no room for it. PostgreSQL limits the length of an
index's rows, and so does without it.
"""

clusters = Table(
    "statusflow_clusters",
    metadata,
    Column("cluster", Text, primary_key=True),
    Column("since", BigInteger, nullable=False),
    Column("until", BigInteger, nullable=False),
)
"""For each cluster, the time from when it was first heard until it was last heard."""

watches = Table(
    "statusflow_watches",
    metadata,
    Column("cluster", Text, primary_key=True),
    Column("since", BigInteger, primary_key=True, autoincrement=False),
    Column("until", BigInteger, nullable=False),
)
"""Spans in which a cluster was watched without a break. What lies between two of them is a gap."""

losses = Table(
    "statusflow_losses",
    metadata,
    Column("since", BigInteger, primary_key=True, autoincrement=False),
    Column("reason", Text, primary_key=True),
    Column("until", BigInteger, nullable=False),
)
"""The spans in which events were published, but not all of them were stored."""

positions = Table(
    "statusflow_positions",
    metadata,
    Column("topic", Text, primary_key=True),
    Column("partition", Integer, primary_key=True, autoincrement=False),
    Column("next_offset", BigInteger, nullable=False),
    Column("newest", BigInteger, nullable=False),
    Column("read_up_to", BigInteger, nullable=False),
)

claims = Table(
    "statusflow_claims",
    metadata,
    Column("cluster", Text, primary_key=True),
    Column("revision", Integer, primary_key=True, autoincrement=False),
    Column("claim", Text, nullable=False),
)
"""Which real cluster a name stands for, as JSON. The highest revision holds. Only writers without Kafka use it."""


def number_of(id: str) -> int:
    """Derives a row's key from a hash, so that no writer has to look it up.

    Among a million roots, the chance of a collision is one in two million.
    """
    return int(id[:15], 16)


def milliseconds(seconds: float) -> int:
    return round(seconds * 1000)


def hours(milliseconds: int) -> float:
    return round(milliseconds / 3_600_000, 4)
