"""Prints what an expression gives for a PID, after a statement that changes our rights."""

import sys

import psutil

from ynp_attach import discovery
from ynp_attach.errors import AttachError
from ynp_attach.target import Target

setup, expression, pid = sys.argv[1:]
psutil.pids = lambda: [int(pid)]
exec(setup)
try:
    print(eval(expression, {"pid": int(pid), "Target": Target, "discovery": discovery}))
except AttachError as error:
    print(f"{type(error).__name__}: {error}")
