"""Copies the memory of a process, and finds the objects in the copy."""
