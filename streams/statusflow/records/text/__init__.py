"""Puts records into words for people."""
