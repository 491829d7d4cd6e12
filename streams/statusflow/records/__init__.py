"""The read model that every reader shares: the latest record of each key, worst first, and the filters."""
