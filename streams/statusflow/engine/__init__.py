"""The pure core: `routing.route(event) -> facts` and `stepping.step(row, fact | tick) -> outputs`.

Nothing here reads a clock, does I/O or draws a random number. So the same input gives the same bytes in `replay` and in
any worker, and a worker that repeats itself can only say again what was already said.
"""
