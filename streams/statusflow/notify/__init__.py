"""`notify`: tells each receiver of its incidents, once.

Each receiver has a `ledger`, which decides from the records what it is to be told, and a `courier`, which delivers it.
Both are its own, so no receiver can hold up another. The ledger reads no clock and does no I/O, and so a dry run is the
same code. What it decides is written in its `book`, and that is in one of the `stores` before anything is sent.
"""
