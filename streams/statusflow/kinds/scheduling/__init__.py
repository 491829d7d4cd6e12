"""Queues and gang schedulers, which can keep a job waiting."""
