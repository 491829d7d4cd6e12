"""The table as Kafka keeps it: how a turn is committed, how rows are recovered, and which topics hold them.

Nothing here knows Faust. `commit`, `recovery` and `resolving` do no I/O of their own, so they also run against a log
in memory, where a test can crash them at every write.
"""
