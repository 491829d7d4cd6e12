"""Adds the table that says which real cluster each name stands for."""

from alembic import op
from sqlalchemy import Column, Integer, Text

revision = "2"
down_revision = "1"


def upgrade() -> None:
    op.create_table(
        "statusflow_claims",
        Column("cluster", Text, primary_key=True),
        Column("revision", Integer, primary_key=True, autoincrement=False),
        Column("claim", Text, nullable=False),
    )
