"""A stored heap, and its members in a snapshot."""
