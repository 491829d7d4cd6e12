"""The kinds of each system: the fields that are read of them, and the decision table that gives their verdict.

`declaration` is the form in which a kind is declared, and `resolver` is the interface of a resolver. `registry` gathers
the `KINDS` of every module here.
"""
