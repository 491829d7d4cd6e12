"""The pure core: `Router.route(event)` gives facts, and `Partition.apply(fact)` and `.tick(tick)` give their effects.

Nothing here reads a clock, does I/O or draws a random number. So the same input gives the same bytes in `replay` and in
any worker, and a worker that repeats itself can only say again what was already said. Nothing here names a system
either: what is particular to a kind is in its declaration, in `kinds`.
"""
