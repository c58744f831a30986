"""Takes and views memory snapshots, each in a child process that can fail alone."""
