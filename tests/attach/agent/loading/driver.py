"""Loads the agent into PID. With STEP, it is killed on reaching that function of the loader."""

import os
import signal
import sys
import time

from ynp_attach.agent.loader import Loading
from ynp_attach.target import Target


def watch(frame, event, _):
    if event == "call" and frame.f_code.co_qualname in sys.argv[2:]:
        os.kill(os.getpid(), signal.SIGKILL)


if __name__ == "__main__":
    sys.setprofile(watch)
    loading = Loading(Target.open(int(sys.argv[1])), 30)
    while not (link := loading.poll()):
        time.sleep(0.005)
    link.ready.result(30)
    link.close()
