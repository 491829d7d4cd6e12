"""Logs in to clusters as kubectl does."""
