"""The first tables, and the view for SQL readers such as Grafana. Never change a migration that was released."""

from typing import Any

from alembic import op
from sqlalchemy import BigInteger, Boolean, Column, Integer, LargeBinary, SmallInteger, Text

revision = "1"
down_revision = None

_KEY = BigInteger().with_variant(Integer, "sqlite")  # only that makes it SQLite's row id

_VIEW = """
CREATE VIEW statusflow_history AS
SELECT {time} AS time, r.id AS root, r.cluster, r.api_group, r.kind, r.namespace, r.name, r.uid, r.is_part,
       {labels} AS labels, e.type, e.initial, e.health, e.previous_health, e.status, e.reason, e.available, e.gpus,
       e.stuck, e.flapping, e.cause, e.node, e.infrastructure, e.time AS time_ms
FROM statusflow_entries e
JOIN statusflow_roots r ON r.number = e.root
JOIN statusflow_label_sets l ON l.number = e.label_set
"""
_IN_DIALECT = {
    "postgresql": {"time": "to_timestamp(e.time / 1000.0)", "labels": "CAST(l.labels AS jsonb)"},
    "sqlite": {"time": "strftime('%Y-%m-%dT%H:%M:%fZ', e.time / 1000.0, 'unixepoch')", "labels": "l.labels"},
}


def _columns(type: Any, *names: str, nullable: bool = False) -> list[Column[Any]]:
    return [Column(name, type, nullable=nullable) for name in names]


def _key(name: str, type: Any) -> Column[Any]:
    return Column(name, type, primary_key=True, autoincrement=False)


def upgrade() -> None:
    op.create_table(
        "statusflow_roots",
        _key("number", _KEY),
        *_columns(Text, "id", "cluster", "api_group", "kind", "namespace", "name", "uid"),
        *_columns(Boolean, "is_part"),
        *_columns(BigInteger, "began"),
        *_columns(BigInteger, "created", "ended", nullable=True),
    )
    op.create_table("statusflow_label_sets", _key("number", _KEY), *_columns(Text, "labels"))
    op.create_table(
        "statusflow_entries",
        Column("number", _KEY, primary_key=True),
        *_columns(BigInteger, "root", "time", "first_seen", "sequence", "version", "gpus", "label_set"),
        *_columns(SmallInteger, "form"),
        *_columns(Boolean, "initial", "stuck", "flapping", "infrastructure"),
        *_columns(Boolean, "available", nullable=True),
        *_columns(Text, "health", "status", "reason"),
        *_columns(Text, "type", "previous_health", "cause", "cause_kind", "node", nullable=True),
        *_columns(LargeBinary, "body", nullable=True),
    )
    by_root = ["root", "time", "first_seen", "sequence", "version", "form"]
    op.create_index("statusflow_entries_by_root", "statusflow_entries", by_root, unique=True)
    op.create_index("statusflow_entries_by_time", "statusflow_entries", ["time"])
    op.create_table("statusflow_clusters", _key("cluster", Text), *_columns(BigInteger, "since", "until"))
    op.create_table(
        "statusflow_watches", _key("cluster", Text), _key("since", BigInteger), *_columns(BigInteger, "until")
    )
    op.create_table(
        "statusflow_losses", _key("since", BigInteger), _key("reason", Text), *_columns(BigInteger, "until")
    )
    op.create_table(
        "statusflow_positions",
        _key("topic", Text),
        _key("partition", Integer),
        *_columns(BigInteger, "next_offset", "newest", "read_up_to"),
    )
    op.execute(_VIEW.format(**_IN_DIALECT[op.get_bind().dialect.name]))
