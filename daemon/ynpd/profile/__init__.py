"""The neutral data model, and the snapshot file."""
