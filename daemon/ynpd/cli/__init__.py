"""The ynp command."""
