"""The pure core of statusflow, which has two stages.

`route` turns a watch event into facts, which hold the few fields that are read. `partition` applies those facts to the
rows in `state`, and has `evaluate` judge each root that they affect. `local` runs both stages in one process.

Nothing here reads a clock, does I/O or draws a random number. So the same input gives the same bytes in `replay` and in
any worker, and a worker that repeats work can only produce duplicates. Nothing here is specific to one system either.
That knowledge is in the declarations in `kinds`.

docs/contribute/architecture.md explains the design and its terms.
"""
