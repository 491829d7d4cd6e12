"""One file for each rule. A file is found by its `RULE`, and nothing else has to list it."""
