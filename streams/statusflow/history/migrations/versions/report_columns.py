"""Adds two columns that spare a report from unpacking entries. Earlier entries leave them null."""

from alembic import op
from sqlalchemy import Boolean, Column

revision = "3"
down_revision = "2"


def upgrade() -> None:
    op.add_column("statusflow_entries", Column("stands_alone", Boolean))
    op.add_column("statusflow_entries", Column("crashed", Boolean))
