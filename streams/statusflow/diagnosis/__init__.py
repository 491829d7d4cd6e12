"""The rules that all kinds share, which turn a resolver's verdict into what an on-call engineer would say.

They change the health and the causes, never the status, reason or message. `assessing` runs them in order; each other
module is one rule, with its quiet side. They read a root's facts, the index of its children and what it recalls.
"""
