"""Triggers: what a session does by itself when something happens to its target."""
