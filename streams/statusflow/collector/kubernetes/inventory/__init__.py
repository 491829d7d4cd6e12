"""Remembers which objects were announced, and which real cluster each name stands for."""
