"""Runs each line of its input, answering with a line."""

import sys

scope = {"__name__": "app"}
print("ready", flush=True)
for line in sys.stdin:
    exec(line, scope)
    print("done", flush=True)
