"""The entry point of `ynp`: prepares the process, and turns every failure into a short message."""

import gc
import logging
import os
import signal
import sys
from io import TextIOWrapper


def main() -> int:
    _prepare_process()
    try:
        return _run()
    except KeyboardInterrupt:
        print("ynp: Interrupted.", file=sys.stderr)
        return 1
    finally:
        # Spares the exit a collection of every module's objects.
        gc.freeze()


def _prepare_process() -> None:
    # gRPC and NumPy read these when they are loaded. A launched command does not inherit them.
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    os.environ["GRPC_VERBOSITY"] = "NONE"
    os.environ["GRPC_ENABLE_FORK_SUPPORT"] = "0"
    # An embedded daemon reports failures in its replies; its log would add tracebacks.
    logging.disable()
    for stream in sys.stdout, sys.stderr:
        if isinstance(stream, TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    # Unwinding removes the embedded daemon's folder and any half-written file.
    if signal.getsignal(signal.SIGTERM) == signal.SIG_DFL:
        signal.signal(signal.SIGTERM, signal.default_int_handler)


def _run() -> int:
    # Importing makes no garbage worth looking for.
    gc.disable()
    from ynpd.cli import application

    gc.freeze()
    gc.enable()
    return application.run(sys.argv[1:])
