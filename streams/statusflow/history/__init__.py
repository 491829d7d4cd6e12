"""Stores past events and records in SQLite or PostgreSQL, and answers questions about them."""
