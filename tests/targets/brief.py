"""Prints what it inherited as JSON, works until its input ends, then exits with a given status.

usage: brief.py STATUS
"""

import json
import os
import select
import sys
from pathlib import Path


def work():
    while not select.select([sys.stdin], [], [], 0.005)[0]:
        sum(range(10000))


descriptors = sorted(path.name for path in Path("/proc/self/fd").iterdir())
print(json.dumps({"pid": os.getpid(), "env": dict(os.environ), "fds": descriptors}), flush=True)
work()
print("read", sys.stdin.read(), flush=True)
sys.exit(int(sys.argv[1]))
