"""The read-only HTTP API and the status page."""
