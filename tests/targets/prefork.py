"""A master that starts a worker for each line of its input. Each worker prints its PID.

A line is HOW SECONDS. The worker waits that long in a function named after HOW, and exits.
"""

import os
import shlex
import signal
import subprocess
import sys
import time


def work(how, seconds):
    scope = {"time": time}
    exec(f"def {how}_work(): time.sleep({seconds})", scope)
    os.write(1, b"%d\n" % os.getpid())
    scope[how + "_work"]()
    os._exit(0)


def start(how, seconds):
    command = [sys.executable, "-S", __file__, "--worker", how, seconds]
    if how == "spawned":
        subprocess.Popen(command)
    elif how == "grandchild":
        subprocess.Popen(["sh", "-c", shlex.join(command) + "; :"])
    elif how == "background":
        subprocess.Popen(["sh", "-c", shlex.join(command) + " &"])
    elif os.fork() == 0:
        if how == "daemonised":
            os.setsid()
            if os.fork():
                os._exit(0)
        work(how, seconds)


if sys.argv[1:2] == ["--worker"]:
    work(*sys.argv[2:4])
signal.signal(signal.SIGCHLD, signal.SIG_IGN)
print(os.getpid(), flush=True)
for line in iter(sys.stdin.readline, ""):
    start(*line.split())
