"""Lists and watches one kind, and tracks the state of each watch."""
