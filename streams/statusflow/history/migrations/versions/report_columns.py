"""Adds the column that spares a report from unpacking most entries. Earlier entries leave it null."""

from alembic import op
from sqlalchemy import Boolean, Column

revision = "3"
down_revision = "2"


def upgrade() -> None:
    op.add_column("statusflow_entries", Column("stands_alone", Boolean))
