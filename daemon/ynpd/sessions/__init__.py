"""Sessions, their recorders and the snapshot library."""
