"""Moves the table to a new generation of topics: after an upgrade, or for another number of partitions.

`conversion` is the one routine. `format1` reads what release 0.1 stored, and `from_format1` and `merging` turn that
into today's rows. `format2` reads what release 0.2 stored, which needs no more than that.
"""
