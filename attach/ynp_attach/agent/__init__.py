"""The opt-in part that runs inside a target, its loader, and our end of the link to it."""
