"""Removes credentials and log text before anything is stored, sent or shown."""
