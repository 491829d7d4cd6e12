"""Reads events from files and pipes, and records them."""
