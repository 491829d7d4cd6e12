"""The database: its connections, its tables, and the form in which an entry is stored."""
