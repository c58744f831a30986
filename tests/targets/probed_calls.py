"""One call for each of four probes, and a timer that repeats it 30 frames deep."""

import os
import socket
import sqlite3
import threading
import time

_CALLS = 500

_file = open(os.devnull, "wb", buffering=0)  # noqa: PTH123, SIM115
_listener = socket.create_server(("127.0.0.1", 0))
_sender = socket.create_connection(_listener.getsockname())
_cursor = sqlite3.connect(":memory:").cursor()
_thread = threading.Thread()


def have_a_thread():
    """From then on, glibc uses atomic instructions in locks and around blocking calls."""
    _thread.start()
    _thread.join()


def files():
    _file.write(b"x")


def sockets():
    _sender.send(b"")


def sql():
    _cursor.execute("select 1 where 0")


def threads():
    _thread.join()


def timed(call, depth=25):
    """The seconds of one call."""
    if depth:
        return timed(call, depth - 1)
    began = time.thread_time()
    for _ in range(_CALLS):
        call()
    return (time.thread_time() - began) / _CALLS
