"""The public messages and the health words."""
