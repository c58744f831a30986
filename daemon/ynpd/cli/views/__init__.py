"""The views of `ynp report`. Each has `fetch`, which asks the daemon, and `lines`, which shows."""
