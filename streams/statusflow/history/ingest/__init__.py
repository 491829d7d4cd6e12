"""Fills the history, and removes what is too old."""
