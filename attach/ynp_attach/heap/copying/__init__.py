"""Copies the memory of a process while it is stopped."""
