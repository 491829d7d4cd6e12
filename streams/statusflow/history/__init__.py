"""The past, in SQLite or PostgreSQL: writing it, and the questions that it answers."""
