"""`notify`: tells each receiver of its incidents, once.

The `ledger` decides from the records what a receiver is to be told, and writes that in the receiver's `book`. Once the
book is in one of the `stores`, a `courier` delivers it. Each receiver has its own `desk`, book and courier, so none can
hold up another. The ledger reads no clock and does no I/O, and so a dry run is the same code.
"""
