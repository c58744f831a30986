"""The commands. Each translates its arguments into calls on the `ynp` client, and prints."""
