"""The public messages and the values of `health`."""
