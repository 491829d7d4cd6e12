"""Finds out which kinds a cluster serves, and chooses those to watch."""
