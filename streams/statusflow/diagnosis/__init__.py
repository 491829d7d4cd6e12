"""The rules that all kinds share, which turn a resolver's verdict into what an on-call engineer would say.

They change the health and the causes, and never the status, reason or message. `rule` is the interface, and `rules`
has one file for each rule. `runner` runs those whose inputs have changed, and `merge` combines their
opinions.
"""
