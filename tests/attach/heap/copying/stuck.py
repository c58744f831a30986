"""Copies a process, and blocks for ever in the first read of the pause.

usage: stuck.py PID MAX_PAUSE [stop]    With `stop`, it suspends itself and its helper there.
"""

import os
import signal
import sys
import tempfile
import threading
from pathlib import Path

import psutil

from ynp_attach.errors import AttachError
from ynp_attach.heap.copying.copy import copy_memory
from ynp_attach.heap.copying.mirror import Mirror
from ynp_attach.target import Target

first = threading.Lock()


def block(*_):
    with first:
        print("HELD", flush=True)
        if "stop" in sys.argv:
            for holder in psutil.Process().children():
                holder.suspend()
            os.kill(os.getpid(), signal.SIGSTOP)
        threading.Event().wait()


Mirror.fill = block
try:
    with Target.open(int(sys.argv[1])) as target:
        copy_memory(target, max_pause=float(sys.argv[2]), tmpdir=Path(tempfile.gettempdir()))
except AttachError as error:
    print(error.cause)
