"""The built-in kinds of each system: the fields that are read from them, and the logic that gives their verdict.

`declaration` defines how a kind is declared, and `resolver` defines the interface of a resolver. `registry` collects
the `KINDS` of every module here.
"""
