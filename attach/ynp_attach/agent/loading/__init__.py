"""The parts of loader.py: how the agent gets into a running process."""
