"""Runs each line of its input as Python, and answers when it has."""

import sys

print("READY", sys.version.split()[0], flush=True)
scope = {}
for line in iter(sys.stdin.readline, ""):
    exec(line, scope)
    print("DONE", flush=True)
