"""Looks up what is too large or too private to watch, when a watch shows the symptom that it may explain.

Nothing but the watches starts a look-up, so nobody who can write to Kafka can make the collector read anything.
"""
