"""Turns bytes in any accepted form into watch events, and back."""
