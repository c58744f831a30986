"""On a daemon's PYTHONPATH, this makes each pause last for as long as the file $GATE is empty."""

import os
import sys
import time
from pathlib import Path

if "ynpd.sessions.heap.capture_job" in sys.orig_argv:
    from ynp_attach.heap.copying.transfer import Transfer

    run, gate = Transfer.run, Path(os.environ["GATE"])

    def run_and_wait(*arguments):
        unreadable = run(*arguments)
        gate.touch()
        while not gate.read_text():
            time.sleep(0.01)
        return unreadable

    Transfer.run = run_and_wait
