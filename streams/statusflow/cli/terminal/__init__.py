"""What `live` shows on a terminal: a table of roots, with a search, a health filter and a pane that says why."""
