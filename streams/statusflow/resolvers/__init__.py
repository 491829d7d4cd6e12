"""A module per system: the kinds that it declares, the fields that it reads, and its decision table.

`kinds` is the form of a declaration, `base` the interface of a resolver, and `registry` gathers the `KINDS` of every
module here.
"""
