"""Incidents, as a pure function of records."""
