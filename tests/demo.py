"""`make demo`: starts a program, attaches to it by PID and prints its hot spots."""

import ctypes
import os
import shlex
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

PROGRAM = Path(__file__).parent / "targets" / "spelling.py"
YNP = Path(sys.executable).with_name("ynp")
PR_SET_PTRACER = 0x59616D61


def admit_siblings():
    """Yama lets a user read only their descendants, or those who ask. Without Yama it's a no-op."""
    ctypes.CDLL(None).prctl(PR_SET_PTRACER, ctypes.c_ulong(os.getppid()), 0, 0, 0)


def record(pid):
    arguments = ["record", str(pid), "-d", "3s", "-o", "demo.ynp", "--connect", "embedded"]
    print(f"$ ynp {shlex.join(arguments)}", flush=True)
    with tempfile.TemporaryDirectory() as folder:
        return subprocess.run([YNP, *arguments], cwd=folder).returncode


def main():
    # Ctrl-C is for ynp, which then prints what it has.
    signal.signal(signal.SIGINT, lambda *_: None)
    with subprocess.Popen(
        [sys.executable, PROGRAM],
        stdout=subprocess.PIPE,
        start_new_session=True,
        preexec_fn=admit_siblings,
    ) as program:
        try:
            program.stdout.readline()
            print(f"\nPID {program.pid} is {PROGRAM.name}, which corrects typos with difflib.\n")
            status = record(program.pid)
        finally:
            program.kill()
    print("\nThe demo has ended the program and removed the recording.")
    print(f"To profile your own: {os.path.relpath(YNP)} record PID")
    return status


if __name__ == "__main__":
    sys.exit(main())
