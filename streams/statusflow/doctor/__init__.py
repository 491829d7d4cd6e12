"""Checks a set-up from end to end, changes nothing, and gives a remedy for each problem."""
