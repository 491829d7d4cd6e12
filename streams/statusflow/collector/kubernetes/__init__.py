"""List and watch, for `collect` and `live`.

`source` follows each cluster's discovery and keeps a `watching.Watch` for every chosen kind. What the watches hear
passes the label selector's `sieve`, is compared with the `inventory`, and waits in the `backlog` for whoever reads it.
`states` says how each watch is doing. `claims` makes sure that a name never comes to stand for another real cluster.
"""
