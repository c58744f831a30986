"""A light service that runs each job in a new thread, where it allocates and raises.

Each line of its input is `fork`, `exec` (itself again), `leave` (exec into `cat`) or `exit`.
"""

import os
import select
import signal
import sys
import threading
import time


def job():
    rows = [[] for _ in range(200)]
    time.sleep(0.1)
    raise LookupError(len(rows))


def serve():
    try:
        job()
    except LookupError:
        os.close(os.open(__file__, os.O_RDONLY))


def work():
    while True:
        thread = threading.Thread(target=serve, daemon=True)
        thread.start()
        thread.join()


def next_line():
    """Before 3.12 only the main thread loads the agent, so it must wake now and then."""
    while not select.select([sys.stdin], [], [], 0.1)[0]:
        pass
    return sys.stdin.readline()


signal.signal(signal.SIGCHLD, signal.SIG_IGN)
threading.Thread(target=work, daemon=True).start()
print(sys.version_info.minor, flush=True)
for line in iter(next_line, "exit\n"):
    if line == "fork\n":
        if os.fork() == 0:
            time.sleep(3)
            os._exit(0)
        print("forked", flush=True)
    elif line == "exec\n":
        os.execv(sys.executable, [sys.executable, "-S", "-Wignore", *sys.argv])
    elif line == "leave\n":
        print("leaving", flush=True)
        os.execvp("cat", ["cat"])
    else:
        break
os._exit(0)
