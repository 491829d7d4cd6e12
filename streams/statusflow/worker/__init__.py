"""The worker, which runs the engine on Kafka as a Faust app with two agents and one table.

Start with `process`, which wires the parts together. `routing` is the first agent's work, `changelog.resolving` is the
second agent's, and `changelog.commit` makes every write.
"""
