"""Evaluates one root, and turns the result into its record and events."""
