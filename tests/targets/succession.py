"""As the first process of a PID namespace, replaces its child with another of the same PID.

It does so at each line of input. Both are forks, so all their addresses are alike too.
"""

import os
import signal
import sys
from pathlib import Path


def work(newcomer):
    os.write(1, b"%d\n" % os.getpid())
    while newcomer:
        pass
    while True:
        pass


def fork(newcomer):
    return os.fork() or work(newcomer)


pid = fork(newcomer=False)
for _ in sys.stdin:
    os.kill(pid, signal.SIGKILL)
    os.waitpid(pid, 0)
    Path("/proc/sys/kernel/ns_last_pid").write_text(str(pid - 1))
    pid = fork(newcomer=True)
