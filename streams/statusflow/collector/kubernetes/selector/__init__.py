"""Limits what is sent to the objects that a label selector chooses, and those that explain them."""
