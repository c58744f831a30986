"""Telling what a thread that stands still is waiting for."""
