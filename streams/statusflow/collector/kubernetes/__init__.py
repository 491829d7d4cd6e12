"""Lists and watches Kubernetes clusters, for `collect`, `live` and `--direct`.

`source` follows each cluster's `discovery`, and keeps a `watch` running for every chosen kind. What the watches hear is
filtered by the label `selector` and compared with the `inventory`. It then waits in a backlog until it is read. The
inventory also makes sure that a cluster's name never comes to stand for another real cluster.
"""
