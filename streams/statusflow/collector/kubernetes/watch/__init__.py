"""Lists and watches one kind, and keeps account of how each watch is doing."""
