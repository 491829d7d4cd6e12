"""Bytes in any accepted form, turned into watch events."""
