"""Ways to allocate, for a target that runs the lines it is sent."""

import ctypes
import os
import sys
import threading

SMALL, LARGE = 40, 400
kept = []

allocator_name = ctypes.pythonapi._PyMem_GetCurrentAllocatorName  # None while there is a hook
allocator_name.restype = ctypes.c_char_p
# Calls through CDLL release the GIL.
raw_malloc, raw_free = ctypes.CDLL(None).PyMem_RawMalloc, ctypes.CDLL(None).PyMem_RawFree
raw_malloc.argtypes, raw_malloc.restype = [ctypes.c_size_t], ctypes.c_void_p
raw_free.argtypes, raw_free.restype = [ctypes.c_void_p], None


def keep(count, size):
    for _ in range(count):
        kept.append(bytes(size))


def churn(count, size):
    for _ in range(count):
        bytes(size)


def alternate(count):
    """A period of two allocations, which a fixed even gap would see one side of."""
    for _ in [None] * count:
        small()
        large()


def small():
    return b"x" * SMALL


def large():
    return b"x" * LARGE


def grow(buffer, steps, piece):
    for _ in [None] * steps:
        buffer += piece


def on_threads(count, function, *arguments):
    threads = [threading.Thread(target=function, args=arguments) for _ in range(count)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()


def in_child(check):
    pid = os.fork()
    if not pid:
        os._exit(not check())
    return os.waitpid(pid, 0)[1] == 0


def _in_own_interpreter():
    import _interpreters as module

    interpreter = module.create()
    module.run_string(interpreter, "for _ in range(20): [bytes(n) for n in range(1000)]")
    module.destroy(interpreter)


def storm():
    """Allocate with no GIL, on passing threads, and under a GIL that is not the main one."""
    jobs = [lambda: raw_free(raw_malloc(1000)), lambda: on_threads(2, alternate, 100)]
    if sys.version_info >= (3, 13):
        jobs.append(_in_own_interpreter)
    over, failures = threading.Event(), []
    threading.excepthook = failures.append

    def repeat(job):
        while not over.is_set():
            job()

    def finish():
        over.set()
        for thread in threads:
            thread.join()
        assert not failures

    threads = [threading.Thread(target=repeat, args=[job], daemon=True) for job in jobs]
    sys.setswitchinterval(0.0005)
    for thread in threads:
        thread.start()
    return finish
