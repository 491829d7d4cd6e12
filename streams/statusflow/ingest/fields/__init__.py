"""Reads the fields that a kind or a rule declares, and cuts an object down to them."""
