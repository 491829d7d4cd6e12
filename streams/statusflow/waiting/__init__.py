"""`wait`: blocks until some roots have reached a wanted health at their present generations, or one of them fails.

`request` holds what the user asked for, and `finding` turns that into targets. `watching` follows them all with one
watch. For each target, `judge` checks that the data is fresh, `gate` decides whether the record passes or fails, and
`soak` decides whether it has stayed healthy for long enough.
"""
