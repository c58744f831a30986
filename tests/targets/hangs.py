"""Threads that are held up, and threads that are only idle. Each is named for what it does.

The argument names a scene. Each line on standard input is a statement to run.
"""

import asyncio
import ctypes
import hashlib
import multiprocessing
import queue
import select
import socket
import socketserver
import sys
import threading
import time
from concurrent.futures import Future, ThreadPoolExecutor

lock, other_lock = threading.Lock(), threading.Lock()
rlock, left, right = threading.RLock(), threading.RLock(), threading.RLock()
go = threading.Event()


def start(name, function, *args):
    thread = threading.Thread(target=function, args=args, name=name, daemon=True)
    thread.start()
    return thread


def enter(manager):
    with manager:
        pass


def acquire(what, *args):
    what.acquire(*args)


def call(alias):
    alias()


def nested(outer, between, inner):
    with outer:
        between()
        with inner:
            pass


def held_up():
    for each in (lock, other_lock, rlock):
        each.acquire()
    start("with", enter, lock)
    start("acquire", acquire, lock)
    start("timed", acquire, lock, True, 1000)
    start("alias", call, lock.acquire)
    start("inner", nested, threading.Lock(), int, other_lock)
    start("rlock", enter, rlock)
    start("condition's lock", enter, threading.Condition(rlock))
    condition, semaphore, full = threading.Condition(), threading.Semaphore(0), queue.Queue(1)
    full.put(0)
    for number in "12":
        start("condition " + number, nested, condition, condition.wait, condition)
        start("semaphore " + number, enter, semaphore)
        start("put " + number, full.put, 0)
    start("future", Future().result)
    start("join", start("sleeper", time.sleep, 1000).join)
    for name, timeout in (("recv", None), ("timed recv", 1000)):
        pair = socket.socketpair()
        pair[0].settimeout(timeout)
        start(name, lambda pair: pair[0].recv(1), pair)


def idle():
    def poll():
        poller = select.poll()
        poller.register(listener)
        poller.poll()

    listener, timed = (socket.create_server(("127.0.0.1", 0)) for _ in range(2))
    timed.settimeout(1000)
    server = socketserver.TCPServer(("127.0.0.1", 0), socketserver.BaseRequestHandler)
    pools = ThreadPoolExecutor(1), multiprocessing.get_context("fork").Pool(1)
    pools[0].submit(int)
    start("sleep", lambda pools: time.sleep(1000), pools)
    start("event", go.wait)
    start("timed event", go.wait, 1000)
    start("get", queue.Queue().get)
    start("simple get", lambda jobs: jobs.get(), queue.SimpleQueue())
    start("accept", listener.accept)
    start("timed accept", timed.accept)
    start("select", lambda: select.select([listener], [], []))
    start("poll", poll)
    start("server", server.serve_forever, 1000)
    start("loop", asyncio.new_event_loop().run_forever)


def late_deadlock():
    """`first` waits at once, and `second` closes the cycle on `go.set()`."""
    taken = threading.Event()
    start("second", nested, right, lambda: (taken.set(), go.wait()), left)
    taken.wait()
    taken.clear()
    start("first", nested, left, taken.set, right)
    taken.wait()
    start("bystander", enter, left)


def one_waiter():
    lock.acquire()
    start("waiter", enter, lock)


def long_native_call():
    start("hasher", lambda: hashlib.pbkdf2_hmac("sha256", b"", b"", 2**31 - 1))


def many_native_calls():
    def hash_all():
        for number in range(10**9):
            hashlib.pbkdf2_hmac("sha256", b"%d" % number, b"", 2000)

    start("looper", hash_all)


def keep_the_gil():
    def tick():
        while True:
            time.sleep(0.001)

    start("starved", tick)
    ctypes.PyDLL(None).sleep(1000)


async def forever():
    print(flush=True)
    await asyncio.sleep(1000)


def nothing():
    pass


globals()[sys.argv[1]]()
print("ready", flush=True)
for line in sys.stdin:
    exec(line)
