"""Finds what the end of a container's log says about why the container failed."""
