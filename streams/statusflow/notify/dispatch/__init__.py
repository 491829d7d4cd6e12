"""Decides from the records which notifications each receiver gets. It reads no clock and does no I/O."""
