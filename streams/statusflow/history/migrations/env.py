"""Alembic runs this, within the transaction of whoever opens the database."""

from alembic import context

from statusflow.history.storage.schema import VERSION_TABLE

context.configure(connection=context.config.attributes["connection"], version_table=VERSION_TABLE)
context.run_migrations()
