"""Loads the agent into itself, and then runs each line of its input, answering with a line."""

import ctypes
import sys

libc, agent = ctypes.CDLL(None), ctypes.CDLL(sys.argv[1])
thread = ctypes.c_ulong()
libc.pthread_create(
    ctypes.byref(thread), None, agent.ynp_agent_main, ctypes.c_long(int(sys.argv[2]))
)
scope = {"__name__": "app"}
print("ready", flush=True)
for line in sys.stdin:
    exec(line, scope)
    print("done", flush=True)
