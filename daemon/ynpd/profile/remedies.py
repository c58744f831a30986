"""Says how to get a recording of the agent's that a source lacks."""

# A session option that starts each.
_OPTIONS = {
    "tracing": "tracing",
    "alloc": "alloc_each=1000",
    "exceptions": "exceptions=on",
    "probes": "'probe_on=*'",
}


def ways_to_record(name: str) -> str:
    return f"`ynp start SESSION {name}`, or `ynp record PID -O {_OPTIONS[name]}`"
