"""`notify`: sends each receiver one notification for each of its incidents.

`dispatch` compares the records with a receiver's `NotificationLog`, and adds the notices that are due to that log. Once
the log is stored (see `state`), a `Sender` delivers them through one of the `receivers`. Each receiver has its own log
and sender, so none can hold up another. Dispatching reads no clock and does no I/O, so a dry run uses the same code.
"""
