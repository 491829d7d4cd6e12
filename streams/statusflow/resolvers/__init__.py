"""A module per system: the fields it reads, and its decision table. `base` is the interface they share."""
