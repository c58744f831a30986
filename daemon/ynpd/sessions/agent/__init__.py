"""The recordings that need the agent. Only `run` loads any of its code."""
