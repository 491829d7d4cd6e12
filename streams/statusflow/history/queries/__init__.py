"""The questions that the history answers."""
