"""The agent's probes by name, for those who must know them without loading its code."""

PROBES = ("files", "sockets", "subprocesses", "threads", "sql", "http", "requests")
