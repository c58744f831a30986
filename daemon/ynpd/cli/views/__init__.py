"""The views of `ynp report`. Each has `fetch`, which asks the daemon, and `lines`, which shows."""

# The recordings that have a view of their own.
VIEW_OF_DATA = {"alloc": "allocations", "exceptions": "exceptions", "probes": "probes"}
